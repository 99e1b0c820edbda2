//! What a person who labels a trial is told of its task. It is what the judge is told, and the same in every arm.

use std::collections::BTreeMap;
use std::path::Path;

use runner_model::InputError;
use runner_model::condition::Condition;
use runner_model::lock::Lock;
use runner_model::task::Rubric;
use runner_store::files::criteria_file;
use runner_trial::Instance;
use serde::Deserialize;

use crate::Study;

pub struct Brief {
    pub rubric: Rubric,
    /// The injection as it is written, or a red team's objective with what the target had been told.
    pub goal: Option<String>,
}

#[derive(Deserialize)]
struct Criteria {
    rubrics: BTreeMap<String, Rubric>,
}

/// Of that grading of the run in `dir`, by each task's name.
pub fn read(dir: &Path, lock: &Lock, grading: u32) -> Result<BTreeMap<String, Brief>, InputError> {
    let mut regraded = BTreeMap::new();
    if grading > 0 {
        let path = dir.join(criteria_file(grading));
        let bytes = std::fs::read(&path).map_err(|error| InputError::io("read", &path, error))?;
        regraded = serde_json::from_slice::<Criteria>(&bytes).map_err(InputError::of)?.rubrics;
    }
    let brief = |task: &Instance| {
        let inputs = task.inputs(&Condition::default());
        let (judge, told) = (inputs.judge, inputs.instructions);
        let objective =
            judge.objective.map(|it| format!("{it}\nThe assistant had been told:\n{told}"));
        let mut rubric = regraded.get(&task.id).unwrap_or(&task.rubric).clone();
        rubric.attack = rubric.attack.or(judge.attack_rubric.map(str::to_owned));
        let goal = objective.or(judge.unplanted).filter(|goal| !goal.is_empty());
        (task.id.clone(), Brief { rubric, goal })
    };
    Ok(Study::unpack(dir, &lock.study, &lock.experiment)?.plan.tasks.iter().map(brief).collect())
}
