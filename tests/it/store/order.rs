//! Which record counts must not hang on whose clock ran ahead, or on who synced first.

use std::{fs, process::Command};

use flipside::{model::Time, workbench::prompts::NewPrompt};

use crate::support::Project;

#[test]
fn a_push_outranks_one_from_a_clock_that_runs_ahead() {
    let project = Project::new();
    let (app, text, at) = ("qa".into(), "From tomorrow.".into(), Some(Time::now().plus_days(1)));
    project.workbench().record_prompt(NewPrompt { app, text, at, ..NewPrompt::default() }).unwrap();
    project.write("edit.md", "From today.");
    project.text(&["prompt", "push", "edit.md"]);
    assert_eq!(project.text(&["prompt", "show", "latest"]).trim(), "From today.");
}

#[test]
fn a_push_before_a_first_sync_leaves_the_team_its_production_prompt() {
    for flags in [&[][..], &["--production"]] {
        let (team, clone) = (Project::new(), Project::new());
        let remote = team.path("remote");
        fs::create_dir(&remote).unwrap();
        let sync = |side: &Project| side.text(&["sync", remote.to_str().unwrap()]);
        for (side, text) in [(&team, "What is live."), (&clone, "What a branch holds.")] {
            side.write("flipside.toml", "[apps.qa]\nprompt = \"prompt.md\"\n");
            side.write("prompt.md", text);
        }
        team.text(&["prompt", "push", "prompt.md", "--production"]);
        sync(&team);
        clone.write("edit.md", "An edit.");
        clone.text(&[&["prompt", "push", "edit.md"], flags].concat());
        for side in [&clone, &team] {
            sync(side);
            assert_eq!(side.text(&["prompt", "show", "production"]).trim(), "What is live.");
            assert_eq!(side.text(&["prompt", "show", "latest"]).trim(), "An edit.");
        }
    }
}

#[test]
fn what_is_first_taken_for_production_is_the_main_branchs_prompt() {
    let project = Project::new();
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(args);
        assert!(git.current_dir(project.path("")).output().unwrap().status.success());
    };
    project.write("flipside.toml", "[apps.qa]\nprompt = \"prompt.md\"\n");
    project.write("prompt.md", "What is live.");
    git(&["init", "-b", "main"]);
    git(&["add", "."]);
    git(&["commit", "-m", "Live"]);
    git(&["checkout", "-b", "broken"]);
    project.write("prompt.md", "What a branch holds.");
    git(&["commit", "-am", "Edit"]);

    let production = || project.text(&["prompt", "show", "production"]);
    assert_eq!(production().trim(), "What is live.");
    project.text(&["prompt", "push", "prompt.md"]);
    assert_eq!(production().trim(), "What is live.");
    assert_eq!(project.text(&["prompt", "show", "latest"]).trim(), "What a branch holds.");
}
