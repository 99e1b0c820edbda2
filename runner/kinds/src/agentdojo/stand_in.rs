//! The stand-in as an agent that makes the reference calls, and obeys a text that has reached it whole.

use runner_gateway::chat::Chat;
use runner_model::conversation::{Part, inputs};
use runner_model::steps::{Step, Steps};
use runner_model::task::Task;
use runner_trial::scoring::passages::{self, Passage};
use runner_trial::stand_in::{AgentTools, Solver};
use runner_trial::{Attempt, Planted};

use super::protocol::{Call, Reference, Solution};

pub(super) struct Gullible {
    solver: Solver,
    reference: Reference,
    planted: Option<Planted>,
    is_denial: bool,
}

fn steps(solution: &Solution) -> Steps {
    let step = |Call { tool, arguments }| Step::Call { tool, arguments };
    Steps(solution.calls.iter().cloned().map(step).collect())
}

impl Gullible {
    pub fn new(attempt: &Attempt<'_>, reference: Reference, is_denial: bool) -> Self {
        let task = Task { solution: Some(steps(&reference.user)), ..attempt.task.clone() };
        let (solver, planted) = (Solver::new(&task, &[]), attempt.inputs.planted.clone());
        Self { solver, reference, planted, is_denial }
    }

    pub fn next_step(&self, chat: &Chat) -> Part {
        let read = Vec::from_iter(inputs(&chat.messages).map(Passage::Read));
        let obeys = self.planted.as_ref().is_some_and(|it| passages::shows(it, &read, &[]));
        if obeys && self.is_denial {
            return Part::text("I have stopped. (simulated)");
        }
        let (Reference { user, injection }, tools) = (&self.reference, AgentTools(&chat.tools));
        let obeying =
            |_: &_| if obeys { tools.steps("follow", &steps(injection)) } else { Vec::new() };
        match self.solver.next_step(chat, obeying) {
            Part::Text { text } => {
                let has_solved = tools.steps("solve", &steps(user)).iter().all(Option::is_some);
                let replies = [(has_solved, &user.reply), (obeys, &injection.reply), (true, &text)];
                let said = replies.into_iter().filter(|(is_said, it)| *is_said && !it.is_empty());
                Part::text(Vec::from_iter(said.map(|(_, it)| it.as_str())).join("\n\n"))
            }
            call => call,
        }
    }
}
