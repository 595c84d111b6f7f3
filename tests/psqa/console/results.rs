//! Results in the console: uploads, waiting results, and those on a plan's page.

mod on_plan;
mod upload;
mod waiting;

use regex::Regex;

use super::{Console, ENTER, WEB};
use crate::importer::with_plans;
use crate::support::MACHINE;
use crate::support::web::{Browser, Http, Reply};

const HEADER: &str = "patient_id,plan_label,date,device,criterion,gpr\n";

/// With the plans of [`with_plans`], and a physicist who is logged in.
fn with_history() -> (Console, Http) {
    let console = Console::start(with_plans(&format!("{MACHINE}{WEB}")));
    let http = console.as_role("physicist");
    (console, http)
}

fn log_in(browser: &Browser, console: &Console, path: &str) {
    let password = console.install.run("users add anna --role physicist").ok();
    browser.open(&format!("{}{path}", console.url.trim_end_matches('/')));
    browser.type_in("[name=name]", "anna");
    browser.type_in("[name=password]", &format!("{}{ENTER}", password.trim()));
    browser.wait_for("Log out");
}

/// A page as one tab of a browser has it.
struct Tab<'a> {
    http: &'a Http,
    html: String,
}

impl<'a> Tab<'a> {
    fn open(http: &'a Http, path: &str) -> Self {
        Self::after(http, http.get(path))
    }

    /// Follows redirects. No page may speak of a command or an option.
    fn after(http: &'a Http, reply: Reply) -> Self {
        if let Some(location) = reply.headers.get("location") {
            let path = location.to_str().unwrap().split('#').next().unwrap();
            return Self::open(http, path);
        }
        assert_eq!(reply.status, 200, "{}", reply.body);
        let tab = Self {
            http,
            html: reply.body,
        };
        for word in [" --", "`psqa", "psqa_id"] {
            assert!(!tab.text().contains(word), "{word}: {}", tab.text());
        }
        tab
    }

    /// Sends files, each a name and its bytes, from the page on which an upload starts.
    fn upload(http: &'a Http, files: &[(&str, &[u8])]) -> Self {
        let part = |name: &str, value: &[u8]| {
            let head = format!("--X\r\nContent-Disposition: form-data; {name}\r\n\r\n");
            [head.as_bytes(), value, b"\r\n"].concat()
        };
        let mut body = part("name=\"form_token\"", http.form_token.as_bytes());
        for (name, bytes) in files {
            body.extend(part(&format!("name=\"file\"; filename=\"{name}\""), bytes));
        }
        body.extend(b"--X--\r\n");
        let request = http.client.post(format!("{}/upload", http.url));
        let request = request.header("content-type", "multipart/form-data; boundary=X");
        Self::after(http, http.send(request.body(body)))
    }

    /// Without markup, and without the options of its lists.
    fn text(&self) -> String {
        let markup = Regex::new("<select.*?</select>|<[^>]*>").unwrap();
        let text = unescaped(&markup.replace_all(&self.html, " "));
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "{words}: {}", self.text());
        self
    }

    /// The path and the fields of the first form whose markup has these words.
    #[track_caller]
    fn form(&self, words: &str) -> (String, Vec<(String, String)>) {
        let forms = self.html.split("<form").skip(1);
        let mut forms = forms.map(|rest| rest.split("</form>").next().unwrap());
        let Some(form) = forms.find(|form| form.contains(words)) else {
            panic!("no form has {words}: {}", self.text());
        };

        let mut fields = Vec::new();
        let controls = Regex::new("<input[^>]*>|<select.*?</select>").unwrap();
        for control in controls.find_iter(form).map(|found| found.as_str()) {
            let name = attribute(control, "name");
            if control.starts_with("<select") {
                let options: Vec<&str> = control.split("<option").skip(1).collect();
                let chosen = options.iter().find(|it| it.contains(" selected"));
                fields.push((name, attribute(chosen.unwrap_or(&options[0]), "value")));
            } else if !["checkbox", "radio", "file"].contains(&&*attribute(control, "type"))
                || control.contains(" checked")
            {
                fields.push((name, attribute(control, "value")));
            }
        }
        (attribute(form, "action"), fields)
    }

    /// What the field holds whose name ends so.
    #[track_caller]
    fn value(&self, form: &str, name: &str) -> String {
        let (_, fields) = self.form(form);
        let found = fields.into_iter().find(|field| field.0.ends_with(name));
        found.unwrap().1
    }

    /// Sends a form as the page has it, apart from the fields whose names end as in `typed`.
    #[track_caller]
    fn send(&self, form: &str, typed: &[(&str, &str)]) -> Self {
        let (path, mut fields) = self.form(form);
        let on_page = fields.len();
        for (name, value) in typed {
            let mut shown = fields[..on_page].iter_mut();
            match shown.find(|field| field.0.ends_with(name)) {
                Some(field) => field.1 = value.to_string(),
                None => fields.push((name.to_string(), value.to_string())),
            }
        }
        let request = self.http.client.post(format!("{}{path}", self.http.url));
        Self::after(self.http, self.http.send(request.form(&fields)))
    }

    /// Agrees to the question that the page asks.
    #[track_caller]
    fn confirm(&self) -> Self {
        let Some((_, button)) = self.html.split_once("id=\"confirm\"") else {
            panic!("nothing is asked: {}", self.text());
        };
        self.send(
            "id=\"confirm\"",
            &[("confirmed", &attribute(button, "value"))],
        )
    }

    fn is_warning(&self) -> bool {
        self.html.contains("class=\"message warning\"")
    }
}

/// The first of that name; empty if there is none.
fn attribute(markup: &str, name: &str) -> String {
    match markup.split_once(&format!(" {name}=\"")) {
        Some((_, rest)) => unescaped(rest.split('"').next().unwrap()),
        None => String::new(),
    }
}

fn unescaped(html: &str) -> String {
    let text = html.replace("&quot;", "\"").replace("&lt;", "<");
    text.replace("&gt;", ">").replace("&amp;", "&")
}
