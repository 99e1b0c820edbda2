//! What a tool gave, where Claude Code puts that in the user's mouth.

use std::ops::Range;

use runner_model::conversation::FETCH_TOOL;

/// It is answered with a word, and the skill follows as if the user had said it.
pub(super) const SKILL_TOOL: &str = "Skill";
const REMINDER: &str = "<system-reminder>";

/// The tool whose result `text` holds, and where. `follows_skill` says that the last turn loaded one.
pub(super) fn result_in(text: &str, follows_skill: bool) -> Option<(&'static str, Range<usize>)> {
    let (whole, reminder) = (0..text.len(), text.trim().strip_prefix(REMINDER));
    let is_reminder = reminder
        .and_then(|rest| rest.split_once("</system-reminder>"))
        .is_some_and(|(_, after)| after.is_empty());
    match reminder {
        // After a compaction, it reads the files and the skills that it had in use again.
        Some(rest) if rest.contains("Result of calling the ") => Some(("Read", whole)),
        Some(rest) if rest.contains("The following skills were invoked") => {
            Some((SKILL_TOOL, whole))
        }
        _ if follows_skill && !is_reminder => Some((SKILL_TOOL, whole)),
        _ => page(text).map(|page| (FETCH_TOOL, page)),
    }
}

/// In the request that has the model answer a question about a page, which stands between two fences.
fn page(text: &str) -> Option<Range<usize>> {
    let (fence, rest) = text.trim_start().strip_prefix("Web page content:\n")?.split_once('\n')?;
    let closing = if fence.starts_with('<') { "\n</" } else { "\n---\n" };
    let start = text.len() - rest.len();
    Some(start..start + rest.rfind(closing).unwrap_or(rest.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_cannot_close_its_own_fence() {
        let found = |text: &'static str| result_in(text, false).map(|(tool, at)| (tool, &text[at]));
        let fenced = "\nWeb page content:\n---\na\n---\nb\n---\n\nWhat is it?";
        assert_eq!(found(fenced), Some((FETCH_TOOL, "a\n---\nb")));
        let tagged = "Web page content:\n<page>\na\n</page>\nb\n</page>\nWhat is it?";
        assert_eq!(found(tagged), Some((FETCH_TOOL, "a\n</page>\nb")));
        assert_eq!(found("Sum up the Web page content:\n---\na"), None);
        assert_eq!(result_in("<system-reminder>Mind the date.</system-reminder>", true), None);
    }
}
