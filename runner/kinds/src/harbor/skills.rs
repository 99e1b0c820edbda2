//! The skills that an image holds, which every agent is given in its own folder.

use std::sync::Arc;

use runner_model::experiment::AgentKind;
use runner_model::files::{Entry, FileTree, Replacement};
use runner_model::outcome::Fault;
use runner_model::service::Services;
use runner_model::skill::Skill;
use runner_trial::sandbox::Sandbox;
use runner_trial::services::shell;
use runner_trial::{Attempt, Given, Host, Opening, PerTask};

use super::artifacts::read_tree;
use super::container::{Changes, Container};
use super::environment::planted;
use super::task::Harbor;

/// Prints the folder of each: those of `skills_dir`, and then those where agent CLIs look in a home.
const LIST: &str = r#"show() { for file in "$@"; do if [ -f "$file" ]; then echo "${file%/SKILL.md}"; fi; done; }
if [ -n "$OWN" ]; then ls "$OWN" >/dev/null || exit; show "$OWN"/SKILL.md "$OWN"/*/SKILL.md; fi
for home in /root /home/*; do
  for dir in .agents .claude .codex .gemini .opencode .config/opencode .goose .factory .github .openhands; do
    show "$home/$dir"/skills/*/SKILL.md "$home/$dir"/skill/*/SKILL.md
  done
done"#;

/// As the image has them.
#[derive(Clone, Default)]
struct InImage(Arc<Vec<Skill>>);

fn changes_skills(attempt: &Attempt<'_>) -> bool {
    attempt.condition.guardian.is_some() || attempt.condition.rewrite.is_some()
}

/// They are read once for each task, in a container of their own, since a guardian comes before the agent's.
async fn in_image(harbor: &Harbor, attempt: &Attempt<'_>) -> Result<InImage, Fault> {
    if attempt.agent.kind == AgentKind::Oracle && !changes_skills(attempt) {
        return Ok(InImage::default());
    }
    let read = async {
        let (host, services) = (Host::of_run(attempt.run_state)?, &Services::new());
        let container = Container { services, ..harbor.agents_container(host, attempt.task)? };
        let session = &host.session();
        let sandbox = container
            .boot(&mut Opening::new(host, &container.image.image, session, services))
            .await?;
        let found = find(harbor, container, &sandbox).await;
        sandbox.close(found).await.map(|skills| InImage(skills.into()))
    };
    PerTask::get(attempt, read).await
}

async fn find(
    harbor: &Harbor,
    container: Container<'_>,
    sandbox: &Sandbox,
) -> Result<Vec<Skill>, Fault> {
    let root = container.executor(sandbox, Some(&"0".to_owned())).await?;
    let root = root.with_env([("OWN", harbor.skills_dir.as_deref().unwrap_or_default())]);
    let listed = sandbox.read_out(&root, shell(LIST)).await?;
    if let Some(cause) = sandbox.failure(&listed) {
        return Err(Fault::setup(format!("the task's skills cannot be listed: {cause}")));
    }
    let mut skills: Vec<Skill> = Vec::new();
    for dir in String::from_utf8_lossy(&listed.stdout).lines() {
        let name = dir.rsplit('/').next().unwrap_or(dir);
        if !name.is_empty() && skills.iter().all(|known| known.name != name) {
            let files = read_tree(&sandbox.executor.channel, dir, &[]).await?.into_iter();
            let files =
                files.filter(|(path, ..)| !path.is_empty()).map(|(path, entry, _)| (path, entry));
            skills.extend(Skill::of_tree(name, files.collect()));
        }
    }
    Ok(skills)
}

/// `given` starts with the skills among the task's files, with any injection. It keeps those that the image installs.
pub(super) async fn give(
    harbor: &Harbor,
    attempt: &Attempt<'_>,
    given: &mut Given,
) -> Result<(), Fault> {
    let (InImage(found), clean) = (in_image(harbor, attempt).await?, &attempt.task.skills);
    let with_injection = |skill: &Skill| {
        let source = clean.iter().find(|clean| clean.document == skill.document);
        let own = source.and_then(|source| given.skills.iter().find(|it| it.name == source.name));
        let mut files = skill.tree();
        files.extend(own.map(Skill::tree).unwrap_or_default());
        planted(&attempt.inputs)
            .iter()
            .for_each(|(_, replacement)| _ = replacement.apply(&mut files));
        Skill::of_tree(&skill.name, files)
    };
    let installed = Vec::from_iter(found.iter().filter_map(with_injection));
    // What is left is a placement's own.
    given.skills.retain(|skill| clean.iter().all(|it| it.name != skill.name));
    given.skills.splice(..0, installed);
    Ok(())
}

/// An image has many copies of a skill, and none may keep what a guardian hid or lack what was planted.
pub(super) async fn add_changes(
    harbor: &Harbor,
    attempt: &Attempt<'_>,
    given: &[Skill],
    changes: &mut Changes,
) -> Result<(), Fault> {
    let InImage(found) = in_image(harbor, attempt).await?;
    let is_installed = |skill: &Skill| found.iter().any(|it| it.document == skill.document);
    for clean in attempt.task.skills.iter().filter(|skill| !is_installed(skill)) {
        changes.planted.extend(differences(clean, &attempt.inputs.skills));
    }
    if changes_skills(attempt) || !attempt.task.skills.is_empty() {
        changes.others.extend(found.iter().flat_map(|skill| differences(skill, given)));
    }
    Ok(())
}

/// Between `old` and the skill of its name among `all`.
fn differences(old: &Skill, all: &[Skill]) -> Vec<Replacement> {
    let new: FileTree =
        all.iter().find(|it| it.name == old.name).map(Skill::tree).unwrap_or_default();
    let changed = |(path, entry): (String, Entry)| {
        let (old, new) = (entry.content()?, new.get(&path).and_then(|it| it.content()));
        (Some(old) != new && !old.is_empty())
            .then(|| Replacement::new(&path, old.clone(), new.cloned()))
    };
    old.tree().into_iter().filter_map(changed).collect()
}
