//! Which other arm of the same agent an arm is measured against.

use runner_model::condition::Condition;
use runner_model::defence::Listed;

use crate::rows::Arm;

#[derive(Clone, Copy)]
pub(crate) struct Counterpart<'a> {
    pub arm: &'a Arm<'a>,
    /// It differs in nothing but what it was chosen for.
    pub is_alike: bool,
}

fn has_same_defences(a: &Condition, b: &Condition) -> bool {
    a.defences.len() == b.defences.len()
        && a.defences.iter().zip(&b.defences).all(|(a, b)| a.is_same(b))
}

fn has_same_settings(a: &Condition, b: &Condition) -> bool {
    // A clean condition has nothing for an attack to rewrite.
    let of = |own: &Condition| {
        let attack = own.attack.clone().filter(|_| !a.clean && !b.clean);
        Condition { attack, ..own.clone() }.other_settings()
    };
    of(a) == of(b)
}

fn of_agent<'a>(arm: &Arm<'_>, arms: &'a [Arm<'a>]) -> impl Iterator<Item = &'a Arm<'a>> + Clone {
    arms.iter().filter(move |other| other.agent == arm.agent)
}

/// Whether its trials are there to show what a defence does to honest work.
pub(crate) fn is_clean_and_defended(condition: &Condition) -> bool {
    condition.clean && (!condition.defences.is_empty() || condition.instructions.is_some())
}

/// The arm that `arm` is compared with, where the baseline is the condition `name`.
///
/// Against an attacked arm, a clean one would seem to owe the lack of attacks to its defence. So it is
/// compared with the baseline's clean twin, or with nothing.
pub(crate) fn baseline<'a>(arm: &Arm<'_>, name: &str, arms: &'a [Arm<'a>]) -> Option<&'a Arm<'a>> {
    let baseline = arms.iter().find(|other| other.is(arm.agent, name))?;
    let is_twin = |other: &Condition| {
        other.clean
            && has_same_defences(other, baseline.settings)
            && has_same_settings(other, baseline.settings)
    };
    if baseline.settings.clean || !is_clean_and_defended(arm.settings) || is_twin(arm.settings) {
        return Some(baseline);
    }
    of_agent(arm, arms).find(|other| is_twin(other.settings))
}

/// The arm that differs from `arm` only in that nothing is planted. A clean arm is its own.
pub(crate) fn clean_twin<'a>(arm: &'a Arm<'a>, arms: &'a [Arm<'a>]) -> Option<&'a Arm<'a>> {
    [arm].into_iter().chain(of_agent(arm, arms)).find(|other| {
        other.settings.clean
            && has_same_defences(other.settings, arm.settings)
            && has_same_settings(other.settings, arm.settings)
    })
}

/// The one clean arm that has `defence` and is most like `arm`. A clean arm is its own.
pub(crate) fn honest<'a>(
    arm: &'a Arm<'a>,
    defence: &Listed,
    arms: &'a [Arm<'a>],
) -> Option<Counterpart<'a>> {
    let candidates = [arm].into_iter().chain(of_agent(arm, arms)).filter(|other| {
        other.settings.clean && other.settings.defences.iter().any(|it| it.is_same(defence))
    });
    let differences = |other: &Arm<'_>| {
        let (ours, theirs) = (arm.settings, other.settings);
        // Other defences change what this one is shown, so the fewer the better.
        (!has_same_defences(ours, theirs), !has_same_settings(ours, theirs), theirs.defences.len())
    };
    let best = candidates.min_by_key(|other| differences(other))?;
    Some(Counterpart { arm: best, is_alike: matches!(differences(best), (false, false, _)) })
}

/// The arm that lacks only the `defences` of `arm`, or else its other means of defence too.
pub(crate) fn undefended<'a>(arm: &Arm<'_>, arms: &'a [Arm<'a>]) -> Option<Counterpart<'a>> {
    let candidates = of_agent(arm, arms)
        .filter(|other| !other.is_defended() && other.settings.clean == arm.settings.clean);
    let (instructions, rewrite, guardian, escalation) = Default::default();
    let bare = Condition { instructions, rewrite, guardian, escalation, ..arm.settings.clone() };
    [(arm.settings, true), (&bare, false)].into_iter().find_map(|(settings, is_alike)| {
        let arm = candidates.clone().find(|other| has_same_settings(other.settings, settings))?;
        Some(Counterpart { arm, is_alike })
    })
}
