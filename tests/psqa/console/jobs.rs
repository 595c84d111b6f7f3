//! The background jobs, the checklist and the models' pages.

mod background;
mod checks;
mod training;

use regex::Regex;

use super::{Console, WEB};
use crate::support::clinic::Clinic;
use crate::support::eventually;
use crate::support::web::{Http, Reply};

/// A page as it was at one moment. Its forms can be sent later, as from a tab that was left open.
struct Page<'a> {
    http: &'a Http,
    path: String,
    html: String,
}

impl<'a> Page<'a> {
    fn open(http: &'a Http, path: &str) -> Self {
        Self::of(http, path, http.get(path))
    }

    /// Follows a redirect. No page may speak of the command line.
    fn of(http: &'a Http, path: &str, reply: Reply) -> Self {
        if reply.status == 303 {
            return Self::open(http, reply.headers["location"].to_str().unwrap());
        }
        assert_eq!(reply.status, 200, "{path}: {}", reply.body);
        let page = Self {
            http,
            path: path.into(),
            html: reply.body,
        };
        let text = page.text();
        assert!(!text.contains('`') && !text.contains(" --"), "{text}");
        page
    }

    fn text(&self) -> String {
        let without_tags = Regex::new("<[^>]*>").unwrap().replace_all(&self.html, " ");
        Vec::from_iter(without_tags.split_whitespace()).join(" ")
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(
            self.text().contains(words),
            "no {words:?} in {}",
            self.text()
        );
        self
    }

    /// Sends the first form that holds `marker`, with its hidden fields and these.
    #[track_caller]
    fn send(&self, marker: &str, typed: &[(&str, &str)]) -> Page<'a> {
        let forms = self.html.split("<form").skip(1);
        let mut forms = forms.map(|rest| rest.split("</form>").next().unwrap());
        let Some(form) = forms.find(|form| form.contains(marker)) else {
            panic!("no form with {marker:?} in {}", self.html);
        };
        let action = &Regex::new(r#"action="([^"]*)""#)
            .unwrap()
            .captures(form)
            .unwrap()[1];
        let hidden = Regex::new(r#"type="hidden" name="([^"]*)" value="([^"]*)""#).unwrap();
        let mut fields = typed.to_vec();
        for field in hidden.captures_iter(form) {
            let (_, [name, value]) = field.extract();
            fields.push((name, value));
        }
        Page::of(self.http, action, self.http.post(action, &fields))
    }

    /// Agrees to the question that this page asks.
    #[track_caller]
    fn confirm(&self) -> Page<'a> {
        let button = Regex::new(r#"name="confirmed" value="([0-9a-f]{64})""#).unwrap();
        let Some(agreement) = button.captures(&self.html) else {
            panic!("nothing is asked in {}", self.text());
        };
        self.send("Go back", &[("confirmed", &agreement[1])])
    }

    fn again(&self) -> Page<'a> {
        Self::open(self.http, &self.path)
    }

    /// For a job's page.
    fn at_its_end(&self) -> Page<'a> {
        eventually("the job to end", || {
            Some(self.again()).filter(|page| page.html.contains("It ended on"))
        })
    }
}

/// A node on the clinic's store.
pub fn console_of(clinic: Clinic) -> Console {
    let Clinic { app, install, .. } = clinic;
    drop(app);
    install.write("psqa.toml", install.read("psqa.toml") + WEB);
    Console::start(install)
}

fn upload<'a>(http: &'a Http, path: &str, files: &[(&str, &[u8])]) -> Page<'a> {
    let part = |disposition: &str, content: &[u8]| {
        let head = format!("--parting\r\nContent-Disposition: form-data; {disposition}\r\n\r\n");
        [head.as_bytes(), content, b"\r\n"].concat()
    };
    let mut body = part("name=\"form_token\"", http.form_token.as_bytes());
    for (name, content) in files {
        body.extend(part(
            &format!("name=\"file\"; filename=\"{name}\""),
            content,
        ));
    }
    body.extend(b"--parting--\r\n");
    let request = http.client.post(format!("{}{path}", http.url));
    let request = request.header("content-type", "multipart/form-data; boundary=parting");
    Page::of(http, path, http.send(request.body(body)))
}
