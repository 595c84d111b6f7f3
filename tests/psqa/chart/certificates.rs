//! Certificates as `openssl req -x509` makes them.

use super::{is_delivered, plan_of, wait_for_delivery};
use crate::need;
use crate::support::aria::Aria;
use crate::support::certificates::Certificates;
use crate::support::peers::{Pacs, destination, free_port, storescu, tool};
use crate::support::{Install, SENDER, run, text};

/// Writes NAME.pem and NAME.key.
fn self_signed(install: &Install, name: &str, options: &[&str]) -> Result<(), String> {
    let request = format!(
        "req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem"
    );
    run(tool("openssl")?
        .args(request.split(' '))
        .args(options)
        .current_dir(install.folder()))
    .ok();
    Ok(())
}

#[test]
fn self_signed_certificates_work_in_both_directions_and_only_those_that_are_named() {
    let install = Install::empty();
    for name in ["node", "peer", "stranger"] {
        need!(self_signed(&install, name, &[]));
    }
    let path = |name: &str| text(&install.path(name)).to_string();
    let as_peer = |name: &str| {
        [
            "+tls".into(),
            path(&format!("{name}.key")),
            path(&format!("{name}.pem")),
            "+cf".into(),
            path("node.pem"),
        ]
    };
    let (peer, stranger, port) = (as_peer("peer"), as_peer("stranger"), free_port());
    let (peer, stranger) = (
        peer.each_ref().map(String::as_str),
        stranger.each_ref().map(String::as_str),
    );
    let _pacs = need!(Pacs::start(port, &peer));
    let own = "tls_certificate = 'node.pem'\ntls_key = 'node.key'\n";
    let configure = |for_pacs: &str| {
        let pacs = destination("pacs", port);
        install.write(
            "psqa.toml",
            format!(
                "data_dir = 'data'\n[node]\n{own}tls_ca_file = 'peer.pem'\n{SENDER}{pacs}{for_pacs}"
            ),
        );
    };
    configure(&format!("{own}tls_ca_file = 'stranger.pem'"));
    install.run("check").fails(
        1,
        "put its certificate, or that of the authority that signed it, in `tls_ca_file`",
    );
    configure(&format!("{own}tls_ca_file = 'peer.pem'"));
    install.run("check").ok();

    let node = install.serve();
    let plan = [install.write("plan.dcm", plan_of("AAA"))];
    assert_ne!(need!(storescu(node.port, &stranger, &plan)).code, 0);
    need!(storescu(node.port, &peer, &plan)).ok();
    wait_for_delivery(&install, "AAA", is_delivered);
}

#[test]
fn a_self_signed_certificate_must_have_the_host_if_it_names_any() {
    let cases = [
        ("IP:127.0.0.1", None),
        (
            "DNS:elsewhere.invalid",
            Some("reach it by a name that its certificate has"),
        ),
    ];
    for (names, problem) in cases {
        let install = Install::empty();
        need!(self_signed(
            &install,
            "aria",
            &["-addext", &format!("subjectAltName={names}")]
        ));
        let aria = Aria::start_with(
            vec![],
            Certificates::self_signed(install.read("aria.pem"), install.read("aria.key")),
        );
        install.configure(&aria.destination(&install));
        match problem {
            Some(problem) => install.run("check").fails(1, problem),
            None => drop(install.run("check").ok()),
        }
    }
}

#[test]
fn an_expired_self_signed_certificate_is_refused() {
    let mut parameters = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap();
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    parameters.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = parameters.self_signed(&key).unwrap().pem();
    let aria = Aria::start_with(
        vec![],
        Certificates::self_signed(certificate, key.serialize_pem()),
    );
    let install = Install::empty();
    install.configure(&aria.destination(&install));
    install
        .run("check")
        .fails(1, "have the certificate renewed");
}
