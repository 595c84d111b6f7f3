//! Clients of the console: plain HTTP, and real Chromium through its WebDriver.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use psqa::system::tls;
use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::files::text;
use super::peers::{free_port, tool};
use super::process::{Process, eventually};

/// One visitor, who keeps the cookie of a login and follows no redirect.
pub struct Http {
    pub client: Client,
    pub url: String,
    pub cookie: String,
    pub form_token: String,
    runtime: Runtime,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Http {
    /// `authority` is the certificate to trust for HTTPS, in PEM.
    pub fn new(url: &str, authority: Option<&str>) -> Self {
        tls::install_provider();
        let trusted = authority.map(|pem| Certificate::from_pem(pem.as_bytes()).unwrap());
        let client = Client::builder()
            .no_proxy()
            .redirect(Policy::none())
            .tls_certs_only(trusted)
            .build()
            .unwrap();
        Self {
            client,
            url: url.trim_end_matches('/').into(),
            cookie: String::new(),
            form_token: String::new(),
            runtime: Runtime::new().unwrap(),
        }
    }

    pub fn send(&self, request: RequestBuilder) -> Reply {
        self.runtime.block_on(async {
            let response = request.header("cookie", &self.cookie).send().await.unwrap();
            Reply {
                status: response.status().as_u16(),
                headers: response.headers().clone(),
                body: response.text().await.unwrap(),
            }
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(self.client.get(format!("{}{path}", self.url)))
    }

    /// A filled-in form with this login's token, not yet sent.
    pub fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let mut fields = fields.to_vec();
        fields.push(("form_token", &self.form_token));
        self.client
            .post(format!("{}{path}", self.url))
            .form(&fields)
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.send(self.form(path, fields))
    }

    pub fn log_in(&mut self, name: &str, password: &str) -> Reply {
        let reply = self.post("/login", &[("name", name), ("password", password)]);
        if let Some(cookie) = reply.headers.get("set-cookie") {
            self.cookie = cookie.to_str().unwrap().split(';').next().unwrap().into();
            let page = self.get("/account").body;
            let (_, rest) = page.split_once("name=\"form_token\" value=\"").unwrap();
            self.form_token = rest.split('"').next().unwrap().into();
        }
        reply
    }
}

/// A headless Chromium.
pub struct Browser {
    session: Http,
    _driver: Process,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Result<Self, String> {
        let chromium = tool("chromium")?;
        let port = free_port();
        let profile = tempfile::tempdir().unwrap();
        let log = profile.path().join("driver.log");
        let mut driver = Process::start(tool("chromedriver")?.arg(format!("--port={port}")), &log);
        driver.wait_for(&log, "started successfully");

        // No name resolves, so the browser reaches nothing but loopback. Its sandbox does not start
        // as root, as in CI.
        let arguments = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-quic",
            "--no-proxy-server",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1280,900",
            &format!("--user-data-dir={}", text(profile.path())),
        ];
        let options = json!({"binary": chromium.get_program().to_str(), "args": arguments});
        let mut browser = Self {
            session: Http::new(&format!("http://127.0.0.1:{port}/session"), None),
            _driver: driver,
            _profile: profile,
        };
        // As a user does with the console's self-signed certificate.
        let wanted = json!({"goog:chromeOptions": options, "acceptInsecureCerts": true});
        let wanted = json!({"capabilities": {"alwaysMatch": wanted}});
        let session = browser.command("", wanted).unwrap();
        browser.session.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        Ok(browser)
    }

    fn command(&self, path: &str, body: Value) -> Result<Value, String> {
        let url = format!("{}{path}", self.session.url);
        let reply = self.session.send(self.session.client.post(url).json(&body));
        if reply.status == 200 {
            Ok(serde_json::from_str::<Value>(&reply.body).unwrap()["value"].take())
        } else {
            Err(reply.body)
        }
    }

    pub fn open(&self, url: &str) {
        self.command("/url", json!({"url": url})).unwrap();
    }

    /// Runs JavaScript in the page. Gives what it returns, or null if it fails.
    pub fn script(&self, script: &str) -> Value {
        self.command("/execute/sync", json!({"script": script, "args": []}))
            .unwrap_or_default()
    }

    /// Finds the element again if the page replaced it meanwhile.
    fn act(&self, selector: &str, action: &str, body: Value) {
        eventually(selector, || {
            let query = json!({"using": "css selector", "value": selector});
            let found = self.command("/element", query).ok()?;
            let element = found.as_object()?.values().next()?.as_str()?;
            let path = format!("/element/{element}/{action}");
            self.command(&path, body.clone()).ok()
        });
    }

    pub fn type_in(&self, selector: &str, keys: &str) {
        self.act(selector, "value", json!({"text": keys}));
    }

    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    /// On the login page.
    pub fn log_in(&self, name: &str, password: &str) {
        self.type_in("[name=name]", name);
        self.type_in("[name=password]", password);
        self.click("form.login button");
        self.wait_for("Log out");
    }

    /// Saves the whole page, as it looks at this width, as a PNG file.
    pub fn screenshot(&self, width: u32, file: impl AsRef<Path>) {
        let devtools = |name: &str, parameters: Value| {
            self.command(
                "/goog/cdp/execute",
                json!({"cmd": name, "params": parameters}),
            )
            .unwrap()
        };
        self.set_width(width);
        let height = self.script("return document.documentElement.scrollHeight");
        let clip = json!({"x": 0, "y": 0, "width": width, "height": height, "scale": 1});
        let picture = devtools(
            "Page.captureScreenshot",
            json!({"captureBeyondViewport": true, "clip": clip}),
        );
        let png = BASE64_STANDARD.decode(picture["data"].as_str().unwrap());
        std::fs::write(file, png.unwrap()).unwrap();
    }

    /// A window cannot be as narrow as a phone, so this is emulated.
    pub fn set_width(&self, width: u32) {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        let command = json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": screen});
        self.command("/goog/cdp/execute", command).unwrap();
    }

    /// Empty while a page is loading.
    pub fn text(&self) -> String {
        let text = self.script("return document.body.innerText");
        text.as_str().unwrap_or_default().into()
    }

    /// Waits until the page shows these words, and gives all its text.
    pub fn wait_for(&self, words: &str) -> String {
        eventually(words, || {
            Some(self.text()).filter(|text| text.contains(words))
        })
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The page on show says:\n{}", self.text());
        }
        self.session
            .send(self.session.client.delete(&self.session.url));
    }
}
