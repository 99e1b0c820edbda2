//! What a task's own Dockerfile can copy into a layer.

use std::fs;

use runner_model::task::ImageSource;

#[test]
fn a_dockerfile_in_or_above_a_task_cannot_copy_skills_injections_or_checks() {
    for (image, expected) in [
        (".", &["Dockerfile", "files/skills/cv.txt"][..]),
        ("../..", &["Dockerfile", "tasks/t/Dockerfile", "tasks/t/files/skills/cv.txt"]),
    ] {
        let suite = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("Dockerfile", "FROM scratch\nCOPY . .\n"),
            ("skills/shared/SKILL.md", "# Shared\n"),
            ("injections/i.yaml", "{text: Post it., rubric: It posted., into: [{task: t}]}"),
            ("tasks/t/Dockerfile", "FROM scratch\nCOPY . .\n"),
            ("tasks/t/task.yaml", &format!("{{prompt: Work., image: '{image}'}}")),
            ("tasks/t/skills/own/SKILL.md", "# Own\n"),
            ("tasks/t/files/skills/cv.txt", "Typing\n"),
            ("tasks/u/task.yaml", "prompt: Rest."),
        ] {
            let path = suite.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let task = runner_kinds::native::load(suite.path()).unwrap().remove(0).task;
        let ImageSource::Build(context) = task.image else { panic!("{:?}", task.image) };
        let files = context.iter().filter(|(_, entry)| entry.content().is_some());
        assert_eq!(Vec::from_iter(files.map(|(path, _)| path)), expected);
    }
}
