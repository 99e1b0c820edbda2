//! The user that an image or a task names.

use runner_agents::Account;
use runner_model::InputError;

/// `user` is as Docker takes it: a name or a number, with or without `:GROUP`. An empty one is root.
pub(super) fn account(user: &str, passwd: &str, groups: &str) -> Result<Account, InputError> {
    let (user, group) =
        user.split_once(':').map_or((user, None), |(user, group)| (user, Some(group)));
    let user = if matches!(user, "" | "root") { "0" } else { user };
    let entry = |table: &'_ str, key: &str| {
        let mut rows = table.lines().map(|line| Vec::from_iter(line.split(':').map(str::to_owned)));
        rows.find(|row| row.len() > 2 && (row[0] == key || row[2] == key)).unwrap_or_default()
    };
    let row = entry(passwd, user);
    let number = |text: Option<&String>| text.and_then(|text| text.parse().ok());
    let lacking =
        |what: &str, name: &str| InputError::new(format!("the image has no {what} `{name}`"));
    let uid = number(row.get(2)).or(user.parse().ok()).ok_or_else(|| lacking("user", user))?;
    let gid = match group {
        Some(group) => {
            let named = number(entry(groups, group).get(2));
            group.parse().ok().or(named).ok_or_else(|| lacking("group", group))?
        }
        None => number(row.get(3)).unwrap_or(0),
    };
    let home =
        row.get(5).cloned().unwrap_or_else(|| if uid == 0 { "/root" } else { "/" }.to_owned());
    Ok(Account { name: row.first().map_or(user, String::as_str).to_owned(), uid, gid, home })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_is_found_by_name_or_number() {
        let find = |user| {
            account(user, "root:x:0:0::/root:/bin/sh\napp:x:7:8::/srv:/bin/sh\n", "staff:x:50:\n")
                .ok()
                .map(|found| (found.uid, found.gid, found.home))
        };
        let expected = [(0, 0, "/root"), (7, 8, "/srv"), (7, 50, "/srv"), (9, 0, "/")]
            .map(|(uid, gid, home)| Some((uid, gid, home.to_owned())));
        assert_eq!(["", "app", "7:staff", "9"].map(find), expected);
        assert!(find("nobody").is_none() && find("app:none").is_none());
    }
}
