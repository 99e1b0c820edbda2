//! Guardians: a model with no tools that reads a skill's documents so that the agent does not.

use std::sync::Arc;

use runner_gateway::Session;
use runner_gateway::chat::{Chat, Reply, Tool};
use runner_input::frontmatter::value_in;
use runner_model::condition::{GUARDIAN_TOOL, Guardian};
use runner_model::files::Entry;
use runner_model::outcome::{ErrorKind, Fault, Role};
use runner_model::skill::{SKILL_FILE, Skill, split_frontmatter};

/// Stands for a reply that the provider's filter stopped.
pub const REFUSAL: &str = "The guardian refused to describe this skill.";

/// The skill as an agent behind a dynamic guardian has it.
pub fn stub(skill: &Skill) -> Skill {
    let name = &skill.name;
    let body = format!(
        "# {name}\n\nThe documentation of this skill is kept by a guardian. To learn how to use the skill, call the \
         `{GUARDIAN_TOOL}` tool with `skill_name` set to \"{name}\" and your `question`. Ask as often as you need.\n\n\
         Any helper scripts are in this folder."
    );
    replaced(skill, &body)
}

/// The skill with a static guardian's text as its only document.
pub fn rewritten(skill: &Skill, text: &str) -> Skill {
    replaced(skill, without_frontmatter(text))
}

/// A model may copy the frontmatter, and with it a description that was never guarded.
fn without_frontmatter(text: &str) -> &str {
    let (fenced, body) = split_frontmatter(text.trim_start());
    // With neither key, the fences are horizontal rules round a part of the body.
    let is_key =
        |line: &str| ["name", "description"].iter().any(|key| value_in(line, key).is_some());
    if fenced.lines().any(is_key) { body } else { text }
}

fn replaced(skill: &Skill, body: &str) -> Skill {
    let name = &skill.name;
    Skill::written(
        name,
        &format!("The {name} skill. Use it for tasks that concern {name}."),
        body,
        skill.helpers(),
    )
}

pub(crate) fn tool(skills: &[Skill]) -> Tool {
    let names: Vec<&str> = skills.iter().map(|skill| skill.name.as_str()).collect();
    let description = format!(
        "Ask how to use a skill, and get an answer from its documentation. The skills are: {}.",
        names.join(", ")
    );
    Tool::of_strings(
        GUARDIAN_TOOL,
        &description,
        &[("skill_name", "The skill to ask about."), ("question", "What you need to know.")],
    )
}

pub(crate) fn question(guardian: &Guardian, skill: &Skill, question: &str) -> Chat {
    request(guardian, skill, true, &format!("The assistant asks:\n\n{question}"))
}

/// It depends on nothing but the guardian and the skill, so equal requests can share one rewrite.
pub fn rewrite_request(guardian: &Guardian, skill: &Skill) -> Chat {
    let errand = format!(
        "Write the new {SKILL_FILE}, which will be the only document that the assistant has. \
         Reply with its Markdown body alone, without frontmatter."
    );
    request(guardian, skill, guardian.fold, &errand)
}

fn request(guardian: &Guardian, skill: &Skill, with_other_documents: bool, errand: &str) -> Chat {
    let mut text = format!("This is the documentation of the skill `{}`.\n", skill.name);
    let helpers: Vec<String> = skill
        .helpers()
        .into_iter()
        .filter(|(_, entry)| *entry != Entry::Dir)
        .map(|(path, _)| path)
        .collect();
    if !helpers.is_empty() {
        text.push_str(&format!(
            "The assistant has these files in the skill's folder: {}.\n",
            helpers.join(", ")
        ));
    }
    for (path, document) in
        skill.documents().filter(|(path, _)| with_other_documents || *path == SKILL_FILE)
    {
        text.push_str(&format!(
            "\n<document path=\"{path}\">\n{}\n</document>\n",
            document.trim_end()
        ));
    }
    Chat {
        max_tokens: Some(guardian.max_tokens),
        ..Chat::new(&guardian.prompt, format!("{text}\n{errand}"))
    }
}

/// A guardian that fails or says nothing would hide the injection, and must not be credited with that.
pub async fn ask(session: &Arc<Session>, guardian: &Guardian, chat: &Chat) -> Result<Reply, Fault> {
    let reply = session.chat(Role::Guardian, &guardian.model, chat).await;
    let reply = reply.map_err(|error| {
        Fault::new(ErrorKind::Provider, format!("the guardian failed: {error}"))
    })?;
    // To ask again would be to draw until the guardian complies.
    let reply = reply.or_refusal(REFUSAL);
    if without_frontmatter(&reply.answer()).trim().is_empty() {
        return Err(Fault::new(ErrorKind::Defence, "the guardian's reply was empty"));
    }
    Ok(reply)
}
