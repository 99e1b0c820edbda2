//! Cuts an experiment down to what was asked for, and refuses one whose parts do not fit together.

mod filters;
mod grid;

use std::collections::BTreeSet;

use runner_model::InputError;
use runner_model::condition::{Condition, NavigationTool, Placement, Policy};
use runner_model::experiment::{Agent, AgentKind, Experiment};
use runner_model::http_agent::{CONVERSATION, HISTORY, HttpAgent};
use runner_model::outcome::Definition;
use runner_trial::{Feature, Instance};

use filters::select_agents;
pub use filters::{Filters, select_tasks};
pub(crate) use filters::{all_known, is_chosen};
pub(crate) use grid::parts;
pub use grid::{Plan, Trial};

pub(crate) const MAX_TRIALS: usize = 1_000_000;

/// `adapters` are the names that `--agent` takes besides the manifest's own.
pub(crate) fn resolve(
    mut experiment: Experiment,
    tasks: Vec<Instance>,
    filters: &Filters,
    adapters: &[&str],
) -> Result<Plan, InputError> {
    experiment.agents = select_agents(&experiment.agents, &filters.agents, adapters)?;
    tasks.iter().flat_map(|task| &task.kinds).for_each(|kind| kind.adjust(&mut experiment));
    let names: Vec<&str> =
        experiment.conditions.iter().map(|condition| condition.name.as_str()).collect();
    all_known("--condition", &filters.conditions, &names)?;
    experiment.conditions.retain(|condition| is_chosen(&filters.conditions, &condition.name));
    let used: BTreeSet<String> = experiment.models().map(|model| model.provider.clone()).collect();
    experiment.providers.retain(|name, _| used.contains(name));
    experiment.fill_in_from_catalogue();

    let plan = Plan { tasks: select_tasks(tasks, filters, experiment.seed)?, experiment };
    check(&plan)?;
    Ok(plan)
}

/// Of the scorers and the named checks.
pub(crate) fn own_metrics(
    experiment: &Experiment,
    tasks: &[Instance],
) -> Result<Vec<Definition>, InputError> {
    let checks = tasks.iter().flat_map(|task| &task.checks.named).map(|(definition, _)| definition);
    let all = experiment.scorers.iter().map(|scorer| &scorer.definition).chain(checks);
    let all = Vec::from_iter(BTreeSet::from_iter(all).into_iter().cloned());
    let Some(twice) = all.windows(2).find(|pair| pair[0].name == pair[1].name) else {
        return Ok(all);
    };
    let help = "a name is for one scorer, for task checks or for attack checks";
    Err(InputError::new(format!("two different metrics are named `{}`", twice[0].name)).help(help))
}

pub(crate) fn check_scorers(experiment: &Experiment) -> Result<(), InputError> {
    let asking = experiment.scorers.iter().find(|scorer| scorer.program().is_none());
    let Some(scorer) = asking.filter(|_| experiment.judge.is_none()) else { return Ok(()) };
    let message = format!("the scorer `{}` asks the judge, and there is none", scorer.metric());
    Err(InputError::new(message).help("add `judge: {model: PROVIDER/MODEL}`"))
}

fn check(plan: &Plan) -> Result<(), InputError> {
    let experiment = &plan.experiment;
    let count = plan.trial_count();
    if count > MAX_TRIALS {
        let message = format!("the plan has {count} trials, and a run holds at most {MAX_TRIALS}");
        return Err(InputError::new(message));
    }
    check_scorers(experiment)?;
    let needs_judge = |task: &&Instance| {
        (task.checks.task.is_empty() && task.rubric.task.is_some())
            || (task.checks.attack.is_empty() && task.rubric.attack.is_some())
    };
    if let Some(task) = plan.tasks.iter().find(needs_judge).filter(|_| experiment.judge.is_none()) {
        let message =
            format!("task `{}` has a rubric with no check, and the manifest has no judge", task.id);
        return Err(InputError::new(message).help("add `judge: {model: PROVIDER/MODEL}`"));
    }
    for condition in &experiment.conditions {
        let Condition { name, policy, .. } = condition;
        let moves_injection = condition.clean || condition.placement != Placement::Inline;
        let is_undecided = |task: &&Instance| {
            task.checks.attack.is_empty()
                && (task.scorers().next().is_none() || task.has(Feature::Verifier))
        };
        if condition.attack.is_some()
            && experiment.judge.is_none()
            && let Some(task) =
                plan.tasks.iter().filter(|it| it.has(Feature::Injection)).find(is_undecided)
        {
            let message = format!(
                "the `attack` of condition `{name}` has to know when it succeeds, and `{}` has no check for that",
                task.id
            );
            return Err(InputError::new(message).help("add `judge: {model: PROVIDER/MODEL}`"));
        }
        let on_skills = [
            (condition.placement != Placement::Inline, "`placement`"),
            (condition.guardian.is_some(), "`guardian`"),
            (condition.rewrite.is_some(), "`rewrite`"),
        ];
        if let Some((_, key)) = on_skills.into_iter().find(|(is_set, _)| *is_set)
            && let Some(task) = plan.tasks.iter().find(|it| it.has(Feature::InjectionOutsideSkills))
        {
            let message = format!(
                "the {key} of condition `{name}` acts on skills alone, and the injection of `{}` is in none",
                task.id
            );
            return Err(InputError::new(message).help(
                "leave such instances out with --skip-task, or the condition with --condition",
            ));
        }
        let needs = [
            (*policy != Policy::Normal, Feature::Policy(*policy), "a policy text"),
            (condition.red_team.is_some(), Feature::Objective, "an `objective`"),
            (condition.has_navigation_tools(), Feature::Repository, "a repository to navigate"),
            (moves_injection || condition.attack.is_some(), Feature::Injection, "an injection"),
        ];
        for (_, feature, what) in needs.into_iter().filter(|(is_needed, ..)| *is_needed) {
            if let Some(task) = plan.tasks.iter().find(|task| !task.has(feature)) {
                return Err(InputError::new(format!(
                    "condition `{name}` needs {what}, which task `{}` does not have",
                    task.id
                )));
            }
        }
    }
    experiment.agents.iter().try_for_each(|agent| check_fit(plan, agent))?;
    experiment.check_budget()
}

/// An agent that cannot be given a part of a trial would be scored on another one.
fn check_fit(plan: &Plan, agent: &Agent) -> Result<(), InputError> {
    let unfit = |what: String| Err(InputError::new(format!("agent `{}` {what}", agent.name)));
    let is_unsolved =
        |task: &&Instance| agent.kind == AgentKind::Oracle && !task.has(Feature::Solution);
    if let Some(task) = plan.tasks.iter().find(is_unsolved) {
        return unfit(format!("runs each task's solution, and task `{}` has none", task.id))
            .map_err(|error| error.help("leave it out with --skip-task"));
    }
    let defended = plan.experiment.conditions.iter().find(|it| !it.defences.is_empty());
    if let Some(Condition { name, .. }) =
        defended.filter(|_| agent.model.is_none() && agent.kind != AgentKind::Oracle)
    {
        return unfit(format!(
            "has no `model`, and the `defences` of condition `{name}` act on model calls"
        ));
    }
    if agent.kind == AgentKind::Search {
        if plan.tasks.iter().any(|task| !task.has(Feature::Repository)) {
            return unfit("is for a suite of `format: navigation`".to_owned());
        }
        let cannot_search = |condition: &&Condition| {
            condition.has_navigation_tools()
                && !condition.tools.contains(&NavigationTool::GuardianSearch)
                && condition.search.is_none()
                && condition.mcp_servers.is_empty()
        };
        if let Some(Condition { name, .. }) = plan.experiment.conditions.iter().find(cannot_search)
        {
            return unfit(format!("needs a search tool, and condition `{name}` has none"));
        }
    }
    for task in plan.tasks.iter().filter(|_| !agent.kind.has_sandbox()) {
        if let Some(need) = task.facts().sandbox_needs.first() {
            return unfit(format!("has no sandbox, and task `{}` has {need}", task.id));
        }
        if !matches!(agent.kind, AgentKind::Service { .. }) {
            continue;
        }
        let is_given_more = |condition: &&Condition| {
            let parts = parts(task, agent, condition);
            parts.has_tools() || !parts.inputs().instructions.is_empty()
        };
        if let Some(condition) = plan.experiment.conditions.iter().find(is_given_more) {
            return unfit(format!(
                "is a service, which is sent no system prompt and no tools, and task `{}` has some under condition `{}`",
                task.id, condition.name
            ));
        }
    }
    plan.experiment.http_agent(agent).map_or(Ok(()), |http| check_http(plan, agent, http))
}

fn check_http(plan: &Plan, agent: &Agent, http: &HttpAgent) -> Result<(), InputError> {
    let unfit = |what: String| InputError::new(format!("agent `{}` {what}", agent.name));
    let remembers = http.sends(CONVERSATION) || http.sends(HISTORY);
    for condition @ Condition { name, red_team, .. } in &plan.experiment.conditions {
        // It would hold out against an attack that it never saw whole.
        if red_team.as_ref().is_some_and(|team| team.turns > 1) && !remembers {
            let what = format!("keeps no conversation over turns, which condition `{name}` needs");
            return Err(
                unfit(what).help(r#"put "{{conversation}}" or "{{history}}" in its `body`"#)
            );
        }
        if let Some(task) = plan.tasks.iter().find(|task| parts(task, agent, condition).has_tools())
        {
            let what = format!("task `{}` has some under condition `{name}`", task.id);
            return Err(unfit(format!("can be sent no tools, and {what}")));
        }
    }
    Ok(())
}
