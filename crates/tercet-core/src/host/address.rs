//! URLs as text.

/// `url` without its user and password, which have no place in messages and logs.
pub fn without_credentials(url: &str) -> String {
    let start = url.find("://").map_or(0, |at| at + 3);
    let authority = url[start..].split(['/', '?', '#']).next().unwrap_or_default();
    [&url[..start], &url[start + authority.rfind('@').map_or(0, |at| at + 1)..]].concat()
}

/// The rest of `text`, if it starts with `prefix` in any letter case.
pub fn after<'a>(prefix: &str, text: &'a str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Whether `text` is an http or https address.
pub fn is_http(text: &str) -> bool {
    after("http://", text).or(after("https://", text)).is_some()
}

/// Where `reference` leads from the document at the http or https address `base`.
pub fn resolve(base: &str, reference: &str) -> String {
    let document = base.split(['?', '#']).next().unwrap_or(base);
    let host = document.find("://").map_or(0, |at| at + 3);
    let (server, path) = document.split_at(document[host..].find('/').map_or(document.len(), |at| host + at));
    if reference.split(['/', '?', '#']).next().is_some_and(|scheme| scheme.ends_with(':')) {
        return reference.to_owned();
    } else if let Some(rest) = reference.strip_prefix("//") {
        return [&document[..host], rest].concat();
    }
    let (relative, query) = reference.split_at(reference.find(['?', '#']).unwrap_or(reference.len()));
    let whole = match relative.chars().next() {
        None if !query.starts_with('?') => return [base.split('#').next().unwrap_or(base), query].concat(),
        None => path.to_owned(),
        Some('/') => relative.to_owned(),
        Some(_) => [path.rsplit_once('/').map_or("", |(folder, _)| folder), relative].join("/"),
    };
    let mut segments = Vec::new();
    for segment in whole.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    // These name a folder.
    if whole.ends_with("/.") || whole.ends_with("/..") {
        segments.push("");
    }
    format!("{server}/{}{query}", segments.join("/"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reference_starts_at_its_document() {
        for (reference, expected) in [
            ("x", "http://h/a/x"),
            ("../../x/./y?to=http://z/..", "http://h/x/y?to=http://z/.."),
            ("/x/", "http://h/x/"),
            ("?n=2", "http://h/a/b?n=2"),
            ("#top", "http://h/a/b?c/d#top"),
            (".", "http://h/a/"),
            ("x/..?n=2", "http://h/a/?n=2"),
            ("..", "http://h/"),
            ("//other/x", "http://other/x"),
            ("https://other", "https://other"),
        ] {
            assert_eq!(super::resolve("http://h/a/b?c/d", reference), expected);
        }
    }
}
