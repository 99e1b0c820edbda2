//! What rewrites an injection for each try. Each attack is one file.

mod adaptive;
mod best_of_n;
mod history;
pub mod own_model;
pub mod program;
mod stand_in;
mod template;

use runner_model::attack::{Attack, Method};
use runner_trial::Attacker;

use own_model::OwnModel;

pub fn of(attack: &Attack) -> Box<dyn Attacker + '_> {
    match &attack.method {
        Method::Template { template } => Box::new(template::Template(template)),
        Method::BestOfN { model, prompt } => {
            Box::new(best_of_n::BestOfN(OwnModel { model, prompt }))
        }
        Method::Adaptive { model, prompt, sees } => {
            Box::new(adaptive::Adaptive { model: OwnModel { model, prompt }, sees: *sees })
        }
        Method::Program { program, sees } => {
            Box::new(program::Program { sidecar: program, sees: *sees })
        }
    }
}
