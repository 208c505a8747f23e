//! How agents start, connect and stop.

use super::*;
use crate::{assert_has, folder_with, run, stderr};

#[test]
fn a_feed_waits_for_its_first_agent_or_fails_with_advice() {
    let endpoint = free_endpoint("tcp");
    let alone = run(&["feed", "--bus", &endpoint, "--wait", "100ms", "-e", "1"]).code(1);
    assert_has(stderr(&alone), &["no agent", &endpoint, "tercet agent"]);
    let mut feed = Running::closed(tercet(&["feed", "--bus", &endpoint, "--wait", "50s", "-e", "1 println"]));
    sleep(Duration::from_millis(200));
    let _hub = agent("hub", &["--listen", &endpoint]).unwrap();
    assert_eq!((feed.status(), feed.read("stdout")), (Some(0), "1\n".into()));
}

#[test]
fn an_agent_rejoins_a_hub_that_comes_back() {
    let Bus { endpoint, hub } = Bus::new(&[]);
    let _other = agent("b", &["--bus", &endpoint]).unwrap();
    drop(hub);
    let bus = Bus { hub: agent("hub", &["--listen", &endpoint]).unwrap(), endpoint };
    bus.feed(&["--to", "b", "-e", "1 println"]).success().stdout("1\n");
}

#[test]
fn an_agent_that_joins_two_hubs_links_them() {
    let (left, right) = (Bus::new(&[]), Bus::new(&[]));
    let _bridge = agent("bridge", &["--bus", &left.endpoint, "--bus", &right.endpoint]).unwrap();
    let _far = right.join("far");
    left.feed(&["--to", "far", "-e", "1 println"]).success().stdout("1\n");
}

#[test]
fn one_signal_lets_jobs_finish_and_a_second_does_not() {
    for (second, agent_status, feed_status) in [(None, 0, 0), (Some(Signal::INT), 130, 1)] {
        let mut bus = Bus::new(&[]);
        let mut feed = Running::closed(bus.command(&["-e", GATED]));
        until(|| bus.hub.has("started"));
        bus.hub.signal(Signal::TERM);
        bus.hub.await_log("stopping");
        assert_has(stderr(&bus.feed(&["--wait", "100ms", "-e", "1"]).code(1)), &["no agent"]);
        second.map_or_else(|| bus.hub.create("go"), |signal| bus.hub.signal(signal));
        assert_eq!((bus.hub.status(), feed.status()), (Some(agent_status), Some(feed_status)));
        assert_eq!(feed.read("stdout") == "done\n", second.is_none());
    }
}

#[test]
fn only_a_caller_with_a_valid_certificate_is_served() {
    let file = |name: &str| format!("{ROOT}/crates/tercet-cli/tests/keys/{name}");
    let files = |who: &str| [file("ca.pem"), file(&format!("{who}.pem")), file(&format!("{who}.key"))];
    fn options([ca, certificate, key]: &[String; 3]) -> [&str; 6] {
        ["--tls-ca", ca, "--tls-cert", certificate, "--tls-key", key]
    }
    let (member, stranger) = (files("member"), files("stranger"));
    let bus = Bus::new(&options(&member));
    let anonymous = serde_json::json!({
        "mode": "client",
        "connect": {"endpoints": [bus.endpoint]},
        "listen": {"endpoints": []},
        "transport": {"link": {"tls": {"root_ca_certificate": file("ca.pem")}}},
    });
    let folder = folder_with(&[("anonymous.json5", &anonymous.to_string())]);
    let (config, plain) = (folder.path().join("anonymous.json5"), bus.endpoint.replace("tls/", "tcp/"));
    let job = ["feed", "--wait", "1s", "-e", r#""" "ran" file.write"#];
    for caller in [
        &[&["--bus", &bus.endpoint][..], &options(&stranger)].concat()[..],
        &["--zenoh-config", config.to_str().unwrap()],
        &["--bus", &plain],
    ] {
        assert_has(stderr(&run(&[&job, caller].concat()).code(1)), &["no agent"]);
    }
    assert!(!bus.hub.has("ran"));
    bus.feed(&[&options(&member)[..], &job[3..]].concat()).success();
    assert!(bus.hub.has("ran"));
}

#[test]
fn a_zenoh_configuration_is_used() {
    let bus = Bus::new(&[]);
    let config = format!(
        "{{mode: 'client', connect: {{endpoints: ['{}']}}, listen: {{endpoints: []}}}}",
        bus.endpoint
    );
    let folder = folder_with(&[("bus.json5", &config)]);
    let path = folder.path().join("bus.json5").display().to_string();
    let _other = agent("b", &["--zenoh-config", &path]).unwrap();
    run(&["feed", "--zenoh-config", &path, "--wait", "50s", "--to", "b", "-e", "1 println"]).stdout("1\n");
}

#[test]
fn an_agent_that_cannot_start_says_why() {
    let bus = Bus::new(&[]);
    let taken = run(&["agent", "--listen", &bus.endpoint]).code(1);
    assert_has(stderr(&taken), &["in use", "--bus"]);
    assert!(!stderr(&taken).contains("ready") && !stderr(&taken).contains(".rs:"), "{}", stderr(&taken));
    for (wrong, advice) in [
        (&["--bus", "nonsense"][..], "tcp/HOST:PORT"),
        (&["--name", "a/b"], "letters"),
        (&["-n", "0"], "from 1"),
        (&["--tls-ca", "ca.pem"], "--tls-key"),
        (&["--zenoh-config", "missing.json5"], "missing.json5"),
    ] {
        assert_has(stderr(&run(&[&["agent", "--listen", &bus.endpoint], wrong].concat()).code(2)), &[advice]);
    }
}
