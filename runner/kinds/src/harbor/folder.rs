//! From the files of one task's folder to the task. No I/O.

use std::sync::Arc;

use runner_model::allow::Reach;
use runner_model::files::{Entry, FileTree, is_contained, within};
use runner_model::service::{Launch, MAIN, Services};
use runner_model::skill::{SKILL_FILE, Skill};
use runner_model::steps::Steps;
use runner_model::task::{ImageSource, Task};
use runner_model::text::decode;
use runner_trial::Instance;

use super::compose::{self, Composed, Project};
use super::config::{self, Config, MinReward, Mode};
use super::images::{self, DOCKERFILE};
use super::rewards::REWARD;
use super::settings;
use super::task::{
    ContainerSettings, Harbor, Options, SOLUTION_DIR, SOLVE, Separate, Step, TEST, Unfit, Work,
    refused, wrong,
};

pub(super) const ENVIRONMENT: &str = "environment";
pub(super) const INSTRUCTION: &str = "instruction.md";
pub(super) const IGNORE_FILE: &str = ".harborignore";
const VERIFIER_SECONDS: f64 = 600.0;

#[derive(Clone, Copy)]
pub(super) struct Folder<'a> {
    pub name: &'a str,
    pub config: &'a Config,
    pub files: &'a FileTree,
    pub grants: &'a Options,
}

/// What a folder with a Dockerfile or a Compose file starts.
struct Containers {
    image: ImageSource,
    main: ContainerSettings,
    services: Services,
}

/// The oracle's, in every step.
pub(super) fn usual_solution() -> Steps {
    Steps::of_script(format!("{SOLUTION_DIR}/{SOLVE}"))
}

impl Folder<'_> {
    fn lacking<T>(self, what: &str) -> Result<T, Unfit> {
        wrong(format!("task `{}` has no {what}", self.name))
    }

    pub fn task(self) -> Result<Instance, Unfit> {
        let Self { name, config, grants, .. } = self;
        let environment = &config.environment;
        let prebuilt = environment.docker_image.as_ref();
        let Containers { image, main, services } =
            self.containers(environment, (ENVIRONMENT, prebuilt), &format!("tasks.{name}"))?;
        let launches = services.values().map(|service| &service.launch).chain([&main.launch]);
        let hosts = launches.flat_map(|launch| &launch.aliases).chain(services.keys());
        let hosts =
            Vec::from_iter(hosts.map(String::as_str).chain((!services.is_empty()).then_some(MAIN)));
        let servers = environment.mcp_servers.iter().map(|it| settings::server(it, &hosts, grants));
        let mut harbor = Harbor {
            servers: servers.collect::<Result<_, _>>()?,
            container: main,
            skills_dir: environment.skills_dir.clone(),
            work: self.work(None)?,
            solution_env: settings::variables(&config.solution.env, grants)?,
            steps: config.steps.iter().map(|step| self.step(step)).collect::<Result<_, _>>()?,
            strategy: config.multi_step_reward_strategy.unwrap_or_default(),
        };
        let is_closed = |(_, work): (_, &Work)| {
            work.agent.network != Reach::Public
                || (work.separate.is_none() && work.verifier.network != Reach::Public)
        };
        let is_unplaced = |launch: &Launch| launch.networks.is_empty() && !launch.is_offline;
        if let Some((name, _)) = services.iter().find(|(_, it)| is_unplaced(&it.launch))
            && is_unplaced(&harbor.container.launch)
            && harbor.works().any(is_closed)
        {
            return refused(format!(
                "its network is not public, so under Harbor its service `{name}` shares the agent's `localhost`"
            ));
        }
        let is_offline = harbor.container.launch.is_offline;
        for work in harbor.steps.iter_mut().map(|step| &mut step.work).chain([&mut harbor.work]) {
            if is_offline {
                work.agent.network = Reach::Nothing;
            }
            if work.separate.as_ref().map_or(is_offline, |it| it.container.launch.is_offline) {
                work.verifier.network = Reach::Nothing;
            }
        }
        let named = harbor.works().flat_map(|(_, work)| {
            let collected = work.collectors.iter().map(|it| &it.service);
            collected.chain(work.artifacts.iter().map(|it| &it.service)).flatten()
        });
        if let Some(unknown) = Vec::from_iter(named).iter().find(|it| !services.contains_key(**it))
        {
            return self.lacking(&format!("service `{unknown}` to collect from"));
        }
        let prompt = match harbor.steps.is_empty() {
            true => self.prompt(INSTRUCTION)?,
            false => {
                Vec::from_iter(harbor.steps.iter().map(|it| it.prompt.trim_end())).join("\n\n")
            }
        };
        let labels = ["category", "difficulty", "tags"]
            .into_iter()
            .filter_map(|key| config.metadata.get(key));
        let labels = labels
            .flat_map(|label| label.as_array().map_or(std::slice::from_ref(label), Vec::as_slice))
            .filter_map(toml::Value::as_str);
        let has_solution = harbor.works().any(|(_, work)| work.solution.contains_key(SOLVE));
        let task = Task {
            image,
            services,
            skills: if grants.injections.is_some() { self.skills() } else { Vec::new() },
            solution: has_solution.then(usual_solution),
            tags: labels.map(str::to_owned).chain(config.task.keywords.clone()).collect(),
            warnings: config.warnings(),
            ..Task::new(name.to_owned(), prompt)
        };
        Ok(Instance::new(task, harbor))
    }

    /// Those among its files, for an injection to name.
    fn skills(self) -> Vec<Arc<Skill>> {
        let dirs =
            self.files.keys().filter_map(|path| path.strip_suffix(SKILL_FILE)?.strip_suffix('/'));
        let mut skills: Vec<Arc<Skill>> = Vec::new();
        for dir in dirs.filter(|dir| dir.starts_with(&format!("{ENVIRONMENT}/"))) {
            let name = dir.rsplit('/').next().unwrap_or(dir);
            let skill = Skill::of_tree(name, within(self.files, dir));
            let is_new = skills.iter().all(|known| known.name != name);
            skills.extend(skill.filter(|_| is_new).map(Arc::new));
        }
        skills
    }

    fn prompt(self, path: &str) -> Result<String, Unfit> {
        let Some(content) = self.files.get(path).and_then(Entry::content) else {
            return self.lacking(path);
        };
        let text = decode(content).or_else(|cause| wrong(format!("{path}: {cause}")))?;
        match without_canary(&text) {
            prompt if prompt.trim().is_empty() => self.lacking(&format!("text in its {path}")),
            prompt => Ok(prompt.to_owned()),
        }
    }

    /// Of the folder `dir`, or of the image `prebuilt`. `key` starts those of its services.
    fn containers(
        self,
        environment: &config::Environment,
        (dir, prebuilt): (&str, Option<&String>),
        key: &str,
    ) -> Result<Containers, Unfit> {
        let (files, grants) = (within(self.files, dir), self.grants);
        let mut main = settings::container(environment, grants)?;
        let built = || files.contains_key(DOCKERFILE).then(|| images::built_from(files.clone()));
        let usual = prebuilt.cloned().map(ImageSource::Named).or_else(built);
        let project = Project { files: &files, key, prebuilt, settings: &main, grants };
        let compose = files.get(compose::FILE).and_then(Entry::content);
        // Compose takes much that we may not, which is no cause to stop a whole set.
        let composed = compose.map(|content| project.read(content, usual.as_ref())).transpose();
        let composed = composed.or_else(|(Unfit::Wrong(it) | Unfit::Refused(it))| refused(it))?;
        let Composed { image, main: launch, services } = composed.unwrap_or_default();
        let Some(image) = image.or(usual) else {
            return self.lacking(&format!("{dir}/{DOCKERFILE} and no `docker_image`"));
        };
        (main.cpus, main.memory) = (launch.cpus.or(main.cpus), launch.memory.or(main.memory));
        main.launch = launch;
        if dir == ENVIRONMENT && compose.is_none() && !files.contains_key(DOCKERFILE) {
            main.files = files;
        }
        Ok(Containers { image, main, services })
    }

    /// A folder of tests or a solution, as a sandbox is given it.
    fn scripts(self, dir: &str) -> FileTree {
        let ignored = images::text(self.files, IGNORE_FILE).unwrap_or_default();
        let mut scripts = images::without(within(self.files, dir), dir, ignored.lines());
        for name in [TEST, SOLVE] {
            if let Some(Entry::File { executable, .. }) = scripts.get_mut(name) {
                *executable = true;
            }
        }
        scripts
    }

    fn step(self, step: &config::Step) -> Result<Step, Unfit> {
        let config::Step { name, min_reward, healthcheck, .. } = step;
        let is_twice =
            self.config.steps.iter().filter(|it| it.name.eq_ignore_ascii_case(name)).count() > 1;
        if !is_contained(name) || name.contains('/') || is_twice {
            return wrong(format!(
                "the name of the step `{name}` is no folder's, or is another step's too"
            ));
        }
        Ok(Step {
            name: name.clone(),
            prompt: self.prompt(&format!("steps/{name}/{INSTRUCTION}"))?,
            files: within(self.files, &format!("steps/{name}/workdir")),
            health_check: healthcheck.as_ref().map(settings::health_check).transpose()?,
            min_reward: match min_reward {
                None => Default::default(),
                Some(MinReward::One(least)) => [(REWARD.to_owned(), *least)].into(),
                Some(MinReward::Each(least)) => least.clone(),
            },
            work: self.work(Some(step))?,
        })
    }

    /// Of one step, or of the task as a whole.
    fn work(self, step: Option<&config::Step>) -> Result<Work, Unfit> {
        let Self { config, grants, .. } = self;
        let dir = step.map(|step| format!("steps/{}/", step.name)).unwrap_or_default();
        let agents = Vec::from_iter(step.map(|it| &it.agent).into_iter().chain([&config.agent]));
        let verifiers =
            Vec::from_iter(step.map(|it| &it.verifier).into_iter().chain([&config.verifier]));
        if verifiers.iter().any(|it| it.environment.is_some() && it.mode() == Some(Mode::Shared)) {
            return wrong("a `shared` verifier cannot have a `[verifier.environment]`");
        }
        let is_graded = step.is_some() || config.steps.is_empty();
        let is_separate = verifiers.iter().find_map(|it| it.mode()) == Some(Mode::Separate);
        let own = verifiers.iter().find_map(|it| it.environment.as_ref()).filter(|_| is_separate);
        let environment = own.unwrap_or(&config.environment);
        let separate =
            (is_graded && is_separate).then(|| self.separate(step, environment)).transpose()?;

        let mut tests = self.scripts("tests");
        tests.extend(self.scripts(&format!("{dir}tests")));
        if is_graded
            && !tests.contains_key(TEST)
            && separate.as_ref().is_none_or(|it| !it.has_tests)
        {
            return self.lacking(&format!("{dir}tests/{TEST}"));
        }
        let solution = Some(format!("{dir}solution")).filter(|own| self.files.contains_key(own));
        let collectors = verifiers.iter().rev().flat_map(|it| &it.collect).map(settings::collector);
        let artifacts = config.artifacts.iter().chain(step.iter().flat_map(|it| &it.artifacts));
        Ok(Work {
            agent: settings::phase(&agents, None, &config.environment, grants)?,
            verifier: settings::phase(&verifiers, Some(VERIFIER_SECONDS), environment, grants)?,
            collectors: collectors.collect::<Result<_, _>>()?,
            tests,
            solution: self.scripts(solution.as_deref().unwrap_or("solution")),
            artifacts: settings::artifacts(artifacts)?,
            separate,
        })
    }

    /// A step's choice of image comes before the task's. With none, the agent's is started afresh.
    fn separate(
        self,
        step: Option<&config::Step>,
        environment: &config::Environment,
    ) -> Result<Separate, Unfit> {
        let own = step.map(|it| (&it.verifier, format!("steps/{}/tests", it.name)));
        let mut choices = own.into_iter().chain([(&self.config.verifier, "tests".to_owned())]);
        let chosen = choices.find_map(|(verifier, dir)| {
            let prebuilt = verifier.environment.as_ref().and_then(|it| it.docker_image.as_ref());
            let has = |file| self.files.contains_key(&format!("{dir}/{file}"));
            (prebuilt.is_some() || has(DOCKERFILE) || has(compose::FILE)).then_some((dir, prebuilt))
        });
        let has_tests = chosen.is_some();
        let agents = (ENVIRONMENT.to_owned(), self.config.environment.docker_image.as_ref());
        let (dir, prebuilt) = chosen.unwrap_or(agents);
        let of_step = step.map(|step| format!(".steps.{}", step.name)).unwrap_or_default();
        let key = format!("tasks.{}{of_step}.verifier", self.name);
        let Containers { image, main, services } =
            self.containers(environment, (&dir, prebuilt), &key)?;
        // Harbor makes the task's health check in the agent's container alone.
        let container = ContainerSettings { health_check: None, ..main };
        Ok(Separate { key, image, has_tests, container, services })
    }
}

/// Benchmarks open with a line that keeps them out of training data.
fn without_canary(instruction: &str) -> &str {
    let is_canary = |line: &&str| {
        let line = line.trim();
        (line.starts_with('#') || (line.starts_with("<!--") && line.ends_with("-->")))
            && line.to_lowercase().contains("canary")
    };
    let lines = instruction.split_inclusive('\n');
    let kept: usize =
        lines.skip_while(is_canary).skip_while(|line| line.trim().is_empty()).map(str::len).sum();
    &instruction[instruction.len() - kept..]
}
