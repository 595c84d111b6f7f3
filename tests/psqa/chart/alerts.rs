//! Alerts reach a person.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use dicom_dictionary_std::uids::ENHANCED_SR_STORAGE;

use super::plan_of;
use crate::need;
use crate::support::peers::{destination, tool};
use crate::support::wire::{scripted_pacs, send};
use crate::support::{Install, eventually, in_project, run, text};

/// A destination that refuses the first report, which raises an alert.
fn refusing_pacs() -> String {
    destination(
        "pacs",
        scripted_pacs(&[ENHANCED_SR_STORAGE], vec![0xC000]).0,
    )
}

#[test]
fn a_command_that_fails_is_tried_again_also_after_a_restart_until_it_succeeds_once() {
    let command = "echo >> tries; test -e mended && echo $PSQA_ALERT_KIND >> alerts";
    let install = Install::new(&format!(
        "{}[alerts]\ncommand = ['sh', '-c', '{command}']",
        refusing_pacs()
    ));
    let node = install.serve();
    send(node.port, &plan_of("AAA"));
    eventually("a second try", || {
        fs::read(install.path("tries"))
            .ok()
            .filter(|tries| tries.len() >= 2)
    });
    install
        .run("qa status")
        .fails(1, "The alert command failed");
    install.run("test-alert").fails(1, "exit status: 1");
    drop(node);

    let _node = install.serve();
    install.write("mended", "");
    eventually("the alert", || {
        fs::read(install.path("alerts"))
            .ok()
            .filter(|kinds| !kinds.is_empty())
    });
    install.run("test-alert").ok();
    assert_eq!(install.read("alerts"), "delivery_failed\ntest\n");
}

/// One session of RFC 5321. Gives all that the client said, if a message was accepted.
fn take_mail(mut stream: TcpStream, is_busy: bool) -> Option<String> {
    let mut reader = BufReader::new(stream.try_clone().unwrap());
    let mut reply = |line: &str| stream.write_all(format!("{line}\r\n").as_bytes()).unwrap();
    let (mut said, mut is_in_message, mut is_accepted) = (String::new(), false, false);
    reply("220 loopback");
    loop {
        let mut line = String::new();
        if reader.read_line(&mut line).unwrap() == 0 || (line == "QUIT\r\n" && !is_in_message) {
            return is_accepted.then_some(said);
        }
        assert!(line.ends_with("\r\n") && line.len() <= 1000, "{line:?}");
        said += &line;
        match line.split([' ', '\r']).next().unwrap() {
            "." if is_in_message => {
                (is_in_message, is_accepted) = (false, true);
                reply("250 queued");
            }
            _ if is_in_message => {}
            "RCPT" if is_busy => reply("451 try again later"),
            "EHLO" | "MAIL" | "RCPT" => reply("250 ok"),
            "DATA" => {
                is_in_message = true;
                reply("354 go on");
            }
            _ => reply("500 unknown command"),
        }
    }
}

/// The node runs with the limits of the unit that stop sendmail: no new privileges, and nowhere to
/// write but its data.
#[test]
fn mail_goes_out_under_the_units_limits_once_the_server_takes_it() {
    need!(tool("curl").and(tool("setpriv")));
    let may_mount = run(need!(tool("unshare")).args(["-rm", "true"])).code == 0;
    need!(
        may_mount
            .then_some(())
            .ok_or("the right to make a mount namespace".to_string())
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("smtp://{}", listener.local_addr().unwrap());
    let inbox = Arc::new(Mutex::new(Vec::new()));
    let mails = inbox.clone();
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().enumerate() {
            let mail = take_mail(stream.unwrap(), number == 0);
            mails.lock().unwrap().extend(mail);
        }
    });
    let mailer = in_project("packaging/psqa-mail");
    let command = [
        text(&mailer),
        &server,
        "psqa@example.org",
        "ann@example.org",
        "bea@example.org",
    ];
    let install = Install::new(&format!(
        "{}[alerts]\ncommand = {command:?}",
        refusing_pacs()
    ));
    fs::create_dir(install.path("data")).unwrap();
    let confine = "mount --bind data data && mount -o remount,bind,ro / && exec setpriv \
                   --no-new-privs \"$0\" serve";
    let node = install.serve_by(Command::new("unshare").args(["-rm", "sh", "-c", confine]));
    send(node.port, &plan_of("PRIVATE"));

    let mail = eventually("the mail", || inbox.lock().unwrap().pop());
    for part in [
        "MAIL FROM:<psqa@example.org>",
        "RCPT TO:<ann@example.org>",
        "RCPT TO:<bea@example.org>",
        "Subject: psqa alert: delivery_failed\r\n",
        "\r\n\r\nThe sr report of plan",
    ] {
        assert!(mail.contains(part), "{part}: {mail}");
    }
    assert!(!mail.contains("PRIVATE"));
}
