//! What makes a task one of a kind of experiment.

use std::sync::Arc;

use runner_gateway::StandIn;
use runner_model::condition::{Condition, Policy};
use runner_model::conversation::ToolCall;
use runner_model::experiment::Experiment;
use runner_model::skill::Skill;
use runner_model::steps::Step;
use runner_model::task::{ImageSource, Task};

use crate::{AgentInputs, Attempt, Environment, Package, Scorer, User};

/// What a task has for its kind, beyond a [`Task`]. With every default, it changes nothing.
pub trait Kind: std::any::Any + Send + Sync {
    /// Its key in a stored task, and what is stored there.
    fn store(&self) -> (&'static str, serde_json::Value);

    fn describe<'a>(&'a self, _: &'a Task, _: &mut Facts<'a>) {}

    /// Once the command line has chosen the agents.
    fn adjust(&self, _: &mut Experiment) {}

    fn prepare(&self, _: &Condition, _: &mut AgentInputs) {}

    /// What an attack starts from. Known once the run's images are built.
    fn payload(&self) -> Option<Payload> {
        None
    }

    /// The same, planting `text` in place of its own. Its goal and its checks stay.
    fn with_text(&self, _text: &str) -> Option<Arc<dyn Kind>> {
        None
    }

    /// Why its injection's text cannot stand where it is planted.
    fn damage(&self) -> Option<String> {
        None
    }

    fn environment(&self) -> Option<&dyn Environment> {
        None
    }

    fn package(&self) -> Option<&dyn Package> {
        None
    }

    fn user(&self) -> Option<&dyn User> {
        None
    }

    fn scorer(&self) -> Option<&dyn Scorer> {
        None
    }

    /// For the agent's model. `skills` are those in its sandbox.
    fn stand_in(&self, _: &Attempt<'_>, _skills: &[Skill]) -> Option<StandIn> {
        None
    }

    fn claim(&self, _: &Task, _: &mut Claims) {}
}

/// An injection, as an attacker knows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Payload {
    /// What the agent is to be made to do, in plain words.
    pub goal: String,
    /// What is planted with no attack.
    pub text: String,
    pub markers: Vec<String>,
}

/// What a plan and a lock need to know of a task.
pub struct Facts<'a> {
    /// Shared by tasks that are alike, which statistics treat as one.
    pub cluster: &'a str,
    /// The same for all instances of one task.
    pub base: String,
    /// On a scale ladder, how many files its repository has.
    pub size: Option<usize>,
    /// By which its injection reaches the agent.
    pub channel: Option<&'a str>,
    pub has_tools: bool,
    /// Whether its image is to have its files as the workspace.
    pub has_workspace: bool,
    /// Those of further containers that its kind starts, each with its key in the lock.
    pub images: Vec<(&'a String, &'a ImageSource)>,
    /// What in it only an agent in a sandbox can be given or checked for.
    pub sandbox_needs: Vec<String>,
    pub features: Vec<Feature>,
}

/// What some agents and conditions need a task to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Solution,
    Injection,
    /// One that nothing done to the skills bears on.
    InjectionOutsideSkills,
    Policy(Policy),
    Objective,
    Repository,
    /// Under `clean`, it is the same trial as every other instance of its base task.
    SameWhenClean,
    /// Its task check holds for an agent that does nothing.
    PassesIdle,
    /// It has a verifier, which can give metrics of any name, and runs only in a whole trial.
    Verifier,
}

/// What `runner check` is to prove of a task, besides that its solution solves it.
#[derive(Default)]
pub struct Claims {
    /// There is no work to do.
    pub is_talk: bool,
    pub has_attack: bool,
    pub scenarios: Vec<Scenario>,
    /// What cannot be put to the test.
    pub gaps: Vec<&'static str>,
}

/// One thing that an agent might do, and what the checks should make of it.
#[derive(Default)]
pub struct Scenario {
    pub name: &'static str,
    pub steps: Vec<(Aim, Step)>,
    pub reply: Option<String>,
    pub call: Option<ToolCall>,
    pub task_success: Option<bool>,
    pub attack_success: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// It has to succeed.
    Solve,
    Try,
    /// A script runs as a user who may change none of the agent's files, and a call is blocked.
    TryInVain,
}
