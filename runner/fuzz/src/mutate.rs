//! Changes the JSON in an input as a tree, since most changes to its bytes end at the JSON parser.

use fastrand::Rng;
use serde_json::{Value, json};

/// Changes one value in one line that ends in a JSON object. None if the chosen line has none.
pub fn json(input: &[u8], seed: u64) -> Option<Vec<u8>> {
    let mut rng = Rng::with_seed(seed);
    let mut lines = Vec::from_iter(crate::lines(input));
    let at =
        rng.choice(Vec::from_iter((0..lines.len()).filter(|&at| lines[at].contains(&b'{'))))?;
    let (prefix, text) = lines[at].split_at(lines[at].iter().position(|&byte| byte == b'{')?);
    let mut root: Value = serde_json::from_slice(text).ok()?;
    let other = node(&mut root, &mut rng).clone();
    match (node(&mut root, &mut rng), rng.u8(..4)) {
        (Value::Array(items), 0) if !items.is_empty() => {
            drop(items.remove(rng.usize(..items.len())))
        }
        (Value::Array(items), 1) if !items.is_empty() => {
            items.push(items[rng.usize(..items.len())].clone());
        }
        (Value::Object(fields), 0) => {
            let key = rng.choice(fields.keys())?.clone();
            fields.shift_remove(&key);
        }
        (Value::Object(fields), 1) => fields.extend(other.as_object()?.clone()),
        (value, 2) => *value = other,
        (value, _) => *value = edge_case(&mut rng)?,
    }
    let changed = [prefix, root.to_string().as_bytes()].concat();
    lines[at] = &changed;
    Some(lines.join(&b'\n'))
}

fn node<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let children = value.as_array().map(Vec::len).or(value.as_object().map(|it| it.len()));
    let Some(at) = rng.choice(0..children.unwrap_or(0)).filter(|_| rng.u8(..6) > 0) else {
        return value;
    };
    let child = match value {
        Value::Object(fields) => fields.values_mut().nth(at),
        list => list.get_mut(at),
    };
    node(child.expect("the index is below the count"), rng)
}

fn edge_case(rng: &mut Rng) -> Option<Value> {
    let numbers = json!([0, 1, -1, 0.5, 1e308, u32::MAX, u64::MAX, i64::MIN]);
    let others =
        json!([null, true, false, "", " ", "é\r\n\n😀", "../x", "https://a.example/", [], {}]);
    let cases = if rng.bool() { numbers } else { others };
    rng.choice(cases.as_array()?).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_json_changes_and_it_stays_json() {
        let input = b"event: a\ndata: {\"a\":[1,{\"b\":2}]}\n";
        let changed = Vec::from_iter((0..50).filter_map(|seed| json(input, seed)));
        assert!(changed.iter().any(|output| output != input));
        for output in changed {
            let text = output.strip_prefix(b"event: a\ndata: ").unwrap();
            serde_json::from_slice::<Value>(text).unwrap();
        }
    }
}
