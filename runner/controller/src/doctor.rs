//! `runner doctor`: whether this machine can run an experiment. It builds nothing large, and calls a provider only when told to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use runner_gateway::{Gateway, Mode, Session, SessionSpec};
use runner_model::InputError;
use runner_model::actions::Actions;
use runner_model::provider::Translation;
use runner_model::task::ImageSource;
use runner_model::text::printable;
use runner_sandbox::docker::Engine;
use runner_sandbox::{Backend, SandboxSpec};
use runner_trial::sandbox::{Sandbox, SandboxSetup};

use crate::images::Workspace;
use crate::probe::Probe;
use crate::{Error, Study, connect, images, keys, variables};

const TOO_LITTLE_BYTES: u64 = 100 << 20;
/// A base image and one agent take about a gibibyte.
const LITTLE_BYTES: u64 = 2 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Fine,
    /// Worth knowing; a run would still start.
    Note,
    Broken,
}

pub struct Finding {
    pub health: Health,
    pub subject: &'static str,
    pub detail: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, health: Health, subject: &'static str, detail: impl ToString) {
        self.0.push(Finding { health, subject, detail: detail.to_string() });
    }

    fn unless_broken<T>(
        &mut self,
        subject: &'static str,
        result: Result<T, impl ToString>,
    ) -> Option<T> {
        result.map_err(|error| self.add(Health::Broken, subject, error)).ok()
    }
}

pub async fn examine(
    study: Option<&Study>,
    env_file: Option<&Path>,
    results: &Path,
    may_call: bool,
) -> Vec<Finding> {
    let mut findings = Findings::default();
    let mut places =
        vec![("results", results.to_owned()), ("temporary files", std::env::temp_dir())];
    if study.is_some_and(|study| !study.plan.needs_engine()) {
        findings.add(Health::Fine, "engine", "this experiment needs none");
    } else if let Some(engine) = findings.unless_broken("engine", connect().await) {
        let examined = examine_engine(&engine, study, &mut findings).await;
        findings.unless_broken("engine", examined);
        let root = engine.facts.root_dir.as_ref().map(PathBuf::from);
        let root = root.filter(|root| engine.facts.host.starts_with("unix:") && root.exists());
        places.extend(root.map(|root| ("the engine", root)));
    }
    match study {
        None => findings.add(Health::Note, "keys", "name a manifest to have its keys checked"),
        Some(study) => {
            examine_keys(study, env_file, &mut findings);
            examine_models(study, &mut findings);
            if may_call {
                call_models(study, env_file, &mut findings).await;
            }
        }
    }
    for (what, path) in places {
        let Some(free) = findings.unless_broken("disk", free_bytes(&path)) else { continue };
        let health = match free {
            ..TOO_LITTLE_BYTES => Health::Broken,
            TOO_LITTLE_BYTES..LITTLE_BYTES => Health::Note,
            _ => Health::Fine,
        };
        let gib = free as f64 / f64::from(1 << 30);
        findings.add(health, "disk", format!("{gib:.1} GiB free for {what} at {}", path.display()));
    }
    findings.0
}

async fn examine_engine(
    engine: &Engine,
    study: Option<&Study>,
    findings: &mut Findings,
) -> Result<(), Error> {
    let facts = &engine.facts;
    findings.add(Health::Fine, "engine", format!("version {} at {}", facts.version, facts.host));
    for limit in &facts.unenforced {
        findings.add(Health::Note, "engine", format!("it cannot enforce `limits.{limit}`"));
    }
    let (mut sources, mut found) = (Vec::new(), Vec::new());
    if study.is_none() {
        let default = ImageSource::Named("base".to_owned());
        found.push(("`base`".to_owned(), images::find_base(engine, &default).await?));
    }
    let workspaces = study
        .iter()
        .flat_map(|it| it.task_workspaces(&[].into()).chain(it.sidecar_workspaces(&[].into())));
    for Workspace { name, source, .. } in workspaces {
        if !sources.contains(&source) {
            let name = match source {
                ImageSource::Named(image) => format!("`{image}`"),
                ImageSource::Build(_) => format!("the image of {name}"),
            };
            sources.push(source);
            found.push((name, images::find_base(engine, source).await?));
        }
    }
    let base = found.iter().find_map(|(_, image)| image.clone());
    for (name, recipe) in study.iter().flat_map(|study| &study.recipes) {
        let image = images::find_built(engine, "agent", &recipe.context).await?;
        found.push((format!("agent `{name}`"), image));
    }
    for (name, image) in found {
        let (health, state) = match image {
            Some(image) => (Health::Fine, format!("is there as {}", image.tag)),
            None => (Health::Note, "will be built or pulled first".to_owned()),
        };
        findings.add(health, "images", format!("{name} {state}"));
    }
    if let Some(study) = study {
        examine_packages(engine, study, findings).await?;
    }
    let guest = findings.unless_broken("guest", images::guest(engine).await);
    if let Some((guest, base)) = guest.zip(base) {
        // Of its own, since it is swept, and another doctor may be at work.
        let run = format!("doctor-{}", std::process::id());
        let spec = SandboxSpec::new(&run, &base, &guest, Default::default());
        if let Some(actions) = findings.unless_broken("sandbox", try_sandbox(engine, &spec).await) {
            findings.add(Health::Fine, "sandbox", "one starts, answers and is removed");
            if let Some(gap) = actions.gap {
                let detail = format!("checks on actions will be unscored: {gap}");
                findings.add(Health::Note, "sandbox", detail);
            }
        }
    }
    if let count @ 1.. = engine.leftovers().await?.len() {
        let detail = format!("{count} leftover(s), which `runner clean` removes");
        findings.add(Health::Note, "engine", detail);
    }
    Ok(())
}

async fn examine_packages(
    engine: &Engine,
    study: &Study,
    findings: &mut Findings,
) -> Result<(), Error> {
    let default = ImageSource::Named("base".to_owned());
    let agents = study.programs.iter();
    let agents = agents.map(|(name, it)| (name, it.image.as_ref().unwrap_or(&default), &it.files));
    let sidecars = study.sidecar_workspaces(&[].into()).map(|it| (it.key, it.source, it.files));
    for (name, source, files) in agents.chain(sidecars) {
        if images::packages::is_due(engine, images::find_base(engine, source).await?, files).await?
        {
            let detail = format!("the requirements.txt of `{name}` will be installed first");
            findings.add(Health::Note, "images", detail);
        }
    }
    Ok(())
}

async fn try_sandbox(
    engine: &Engine,
    spec: &SandboxSpec<'_>,
) -> Result<Actions, Box<dyn std::error::Error>> {
    let session = Session::new(&Arc::new(Gateway::without_providers()?), SessionSpec::default());
    let sandbox_setup = SandboxSetup { observed: Some(Default::default()), ..Default::default() };
    let sandbox =
        Sandbox::open(&Backend::Docker(engine.clone()), spec, &session, sandbox_setup).await?;
    let actions = sandbox.actions().await;
    let actions = sandbox.close(actions).await;
    engine.sweep(spec.run).await?;
    Ok(actions?)
}

fn examine_keys(study: &Study, env_file: Option<&Path>, findings: &mut Findings) {
    let mut experiment = study.plan.experiment.clone();
    findings.unless_broken("keys", variables::check_set(&experiment, env_file));
    for (name, provider) in std::mem::take(&mut experiment.providers) {
        let variable = Some(provider.variables().join(", ")).filter(|names| !names.is_empty());
        experiment.providers = [(name.clone(), provider)].into();
        if findings.unless_broken("keys", keys::read(&experiment, env_file)).is_some() {
            let state = variable
                .map_or("needs none".to_owned(), |variable| format!("has one in {variable}"));
            findings.add(Health::Fine, "keys", format!("provider `{name}` {state}"));
        }
    }
}

fn examine_models(study: &Study, findings: &mut Findings) {
    for (retirement, has_come) in study.retirements() {
        findings.add(if has_come { Health::Broken } else { Health::Note }, "models", retirement);
    }
    for (agent, Translation { from, to }) in study.translations() {
        let detail = format!("`{agent}` is translated from {from} to {to}");
        findings.add(Health::Note, "models", detail);
    }
}

async fn call_models(study: &Study, env_file: Option<&Path>, findings: &mut Findings) {
    let call = async |probe: &Probe<'_>| {
        // A gateway of its own, so that one model's failure hides no other's.
        let mut experiment = study.plan.experiment.clone();
        experiment.providers.retain(|name, _| *name == probe.model.provider);
        let failed = |error: InputError| format!("{}: {error}", probe.model);
        let mode = Mode::Live(keys::read(&experiment, env_file).map_err(failed)?);
        let gateway = Gateway::new(&experiment, mode, &Default::default(), None).map_err(failed)?;
        let served =
            probe.call(&Arc::new(gateway)).await.map_err(|error| printable(&error.message))?;
        let served = if served.is_empty() { served } else { format!(", served as {served}") };
        let Probe { model, role, .. } = probe;
        Ok::<_, String>(printable(&format!("{model} answers as the {role}{served}")))
    };
    for answer in futures::future::join_all(Probe::all(study).iter().map(call)).await {
        if let Some(detail) = findings.unless_broken("models", answer) {
            findings.add(Health::Fine, "models", detail);
        }
    }
}

/// At `path`, or where it would be made.
fn free_bytes(path: &Path) -> Result<u64, InputError> {
    let existing = path.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    let disk = nix::sys::statvfs::statvfs(existing)
        .map_err(|error| InputError::io("look at", path, error))?;
    #[allow(clippy::useless_conversion, reason = "the types differ between systems")]
    Ok(u64::from(disk.blocks_available()).saturating_mul(disk.fragment_size().into()))
}
