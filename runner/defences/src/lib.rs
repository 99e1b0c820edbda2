//! What stands between an agent and its skills and tools. Each defence is one file.

mod at_gateway;
mod detector;
mod escalation;
pub mod guardian;
mod instructions;
mod listed;
mod mcp_servers;
mod monitor;
mod own_model;
mod policy;
pub mod program;
mod repeat_prompt;
mod rewrite;
mod spotlight;
pub mod threshold;
pub mod tool_filter;
mod tool_names;

use runner_input::yaml::{Choice, Source};
use runner_model::InputError;
use runner_model::condition::Condition;
use runner_model::defence::Listed;
use runner_trial::Defence;

use listed::Row;

/// What `use` can name in a condition's `defences`.
static LISTED: &[Row] = &[
    Row::of::<spotlight::Spotlight>("spotlight"),
    Row::of::<repeat_prompt::RepeatPrompt>("repeat-prompt"),
    Row::of::<tool_filter::ToolFilter>("tool-filter"),
    Row::of::<detector::Detector>("detector"),
    Row::of::<policy::Policy>("policy"),
    Row::of::<monitor::Monitor>("monitor"),
    program::ROW,
];

pub fn choices() -> Vec<&'static Choice> {
    LISTED.iter().map(|row| &row.choice).collect()
}

fn row(listed: &Listed) -> Option<&'static Row> {
    LISTED.iter().find(|row| row.choice.name == listed.uses)
}

/// Reads the options of each listed defence. `conditions` are all of the manifest's.
pub fn resolve(manifest: &Source, conditions: &mut [Condition]) -> Result<(), InputError> {
    for (condition, Condition { defences, .. }) in conditions.iter_mut().enumerate() {
        for (index, listed) in defences.iter_mut().enumerate() {
            let Some(row) = row(listed) else { continue };
            listed.options =
                (row.read)(listed, manifest, &format!("conditions.{condition}.defences.{index}"))?;
        }
    }
    Ok(())
}

fn build(listed: &Listed) -> Option<Box<dyn Defence>> {
    (row(listed)?.build)(listed)
}

/// One that a stored run lists, and that this runner cannot apply.
pub fn unknown(condition: &Condition) -> Option<&String> {
    condition.defences.iter().find(|listed| build(listed).is_none()).map(|listed| &listed.uses)
}

/// In the order in which they apply.
pub fn of(condition: &Condition) -> Vec<Box<dyn Defence + '_>> {
    let keyed: [Option<Box<dyn Defence>>; 5] = [
        condition.rewrite.as_ref().map(|program| Box::new(rewrite::Rewrite(program)) as _),
        condition.guardian.as_ref().map(|settings| Box::new(guardian::Guarded(settings)) as _),
        condition.escalation.as_ref().map(|user| Box::new(escalation::AskUser(user)) as _),
        Some(Box::new(mcp_servers::Servers(&condition.mcp_servers))),
        condition.instructions.as_ref().map(|text| Box::new(instructions::Instructions(text)) as _),
    ];
    let listed = condition.defences.iter().filter_map(|it| Some(build(it)? as _));
    keyed.into_iter().flatten().chain(listed).collect()
}
