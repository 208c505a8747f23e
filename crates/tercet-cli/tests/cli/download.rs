//! Programs at a URL, served from this process.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use crate::{HELLO_JSON, assert_has, run, stderr};

/// The address of a server that gives one of `answers` to each connection, and leaves it to the client to close.
fn serve(answers: Vec<String>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            stream.write_all(answer.as_bytes()).unwrap();
            thread::spawn(move || stream.read_to_end(&mut Vec::new()));
        }
    });
    format!("http://{address}")
}

fn answer(head: &str, length: usize, body: &str) -> String {
    format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}")
}

fn hello() -> String {
    answer("200 OK", HELLO_JSON.len(), HELLO_JSON)
}

#[test]
fn the_format_comes_from_the_path_of_the_url() {
    run(&["run", &(serve(vec![hello()]) + "/hello.json?next=a.bund")]).success().stdout("hello\n");
}

#[test]
fn a_redirect_is_followed() {
    let server = serve(vec![answer("302 Found\r\nLocation: /moved", 0, ""), hello()]);
    run(&["vm", "--url", &server]).success().stdout("hello\n");
}

#[test]
fn an_error_status_refuses_the_program() {
    let server = serve(vec![answer("404 Not Found", HELLO_JSON.len(), HELLO_JSON)]);
    assert_has(stderr(&run(&["vm", "-u", &server]).code(3).stdout("")), &[&server, "404"]);
}

#[test]
fn an_oversized_download_is_refused_before_it_arrives() {
    let server = serve(vec![answer("200 OK", (256 << 20) + 1, "")]);
    assert_has(stderr(&run(&["vm", "-u", &server]).code(3)), &["256 MiB"]);
}

#[test]
fn a_stalled_download_times_out() {
    let server = serve(vec![answer("200 OK", 1000, HELLO_JSON)]);
    assert_has(stderr(&run(&["vm", "--timeout", "100ms", "-u", &server]).code(4).stdout("")), &["timeout"]);
}

#[test]
fn a_password_stays_out_of_messages() {
    let server = serve(vec![answer("401 Unauthorized", 0, "")]) + "/a@b";
    let refused = run(&["vm", "-u", &server.replace("://", "://user:secret@")]).code(3);
    assert_has(stderr(&refused), &[&server, "401"]);
    assert!(!stderr(&refused).contains("secret"));
}

/// Runs BUND source that may reach these servers.
fn guest(servers: &[&str], source: &str) -> assert_cmd::assert::Assert {
    let grants = servers.iter().flat_map(|server| ["--allow-net", &server["http://".len()..]]);
    run(&["run", "-e", source].into_iter().chain(grants).collect::<Vec<_>>())
}

#[test]
fn a_guest_needs_a_grant_for_each_redirect() {
    let target = serve(vec![answer("200 OK", 2, "hi")]);
    let first = serve(vec![answer(&format!("302 Found\r\nLocation: {target}/x"), 0, ""); 2]);
    let source = format!("'{first}' url print");
    assert_has(stderr(&guest(&[], &source).code(1)), &["denied", "--allow-net"]);
    let missing = target.replace("http://", "--allow-net ");
    assert_has(stderr(&guest(&[&first], &source).code(1).stdout("")), &["denied", &missing]);
    guest(&[&first, &target], &source).success().stdout("hi");
}

#[test]
fn a_downloaded_module_uses_its_neighbours() {
    let module = answer("200 OK", 6, ":b use");
    let server = serve(vec![module, answer("200 OK", 7, "1 print"), answer("404 Not Found", 0, "")]);
    let ended = guest(&[&server], &format!("'{server}/a' use '{server}/c' url")).code(1).stdout("1");
    assert_has(stderr(&ended), &["io", "404"]);
}
