//! The source keeps to its layers, and no files use each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// As in `crate::store::tables`, one part for each name.
type ModulePath = Vec<String>;

/// One file, without its comments and its unit tests.
#[derive(Default)]
struct Module {
    children: Vec<String>,
    /// The path that each imported name stands for.
    imports: BTreeMap<String, ModulePath>,
    /// Every path that the file uses. To re-export a name is not to use it.
    paths: Vec<ModulePath>,
    /// The types to which it adds methods.
    extended_types: Vec<String>,
    words: BTreeSet<String>,
}

struct Source(BTreeMap<ModulePath, Module>);

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    match token {
        Some(TokenTree::Ident(word)) => word == text,
        Some(TokenTree::Punct(mark)) => mark.to_string() == text,
        _ => false,
    }
}

/// The index after the item's `;` or its block.
fn end_of_item(tokens: &[TokenTree], start: usize) -> usize {
    let ends = |token: &TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        other => is(Some(other), ";"),
    };
    let length = tokens[start..].iter().position(ends);
    length.map_or(tokens.len(), |length| start + length + 1)
}

impl Module {
    fn read(&mut self, code: TokenStream) {
        let tokens: Vec<TokenTree> = code.into_iter().collect();
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let next = tokens.get(index + 1);
            if is(Some(token), "#")
                && next.is_some_and(|next| next.to_string().replace(' ', "") == "[cfg(test)]")
            {
                index = end_of_item(&tokens, index);
            } else if is(Some(token), "use") && !is(next, "<") {
                let end = end_of_item(&tokens, index);
                let before = &tokens[index.saturating_sub(2)..index];
                let is_export = before.iter().any(|token| is(Some(token), "pub"));
                self.read_use(&tokens[index + 1..end], &[], is_export);
                index = end;
            } else if let TokenTree::Group(group) = token {
                self.read(group.stream());
                index += 1;
            } else if let TokenTree::Ident(_) = token {
                if is(Some(token), "mod") && is(tokens.get(index + 2), ";") {
                    self.children.push(tokens[index + 1].to_string());
                } else if is(Some(token), "impl")
                    && (index == 0 || ends_an_item(&tokens[index - 1]))
                {
                    self.read_impl(&tokens[index + 1..end_of_item(&tokens, index)]);
                }
                index = self.read_path(&tokens, index);
            } else {
                index += 1;
            }
        }
    }

    /// Gives the index after the path.
    fn read_path(&mut self, tokens: &[TokenTree], start: usize) -> usize {
        let mut path = vec![tokens[start].to_string()];
        let mut index = start + 1;
        while is(tokens.get(index), ":")
            && is(tokens.get(index + 1), ":")
            && let Some(TokenTree::Ident(name)) = tokens.get(index + 2)
        {
            path.push(name.to_string());
            index += 3;
        }
        self.words.extend(path.iter().cloned());
        if path.len() > 1 {
            self.paths.push(path);
        }
        index
    }

    fn read_use(&mut self, tree: &[TokenTree], prefix: &[String], is_export: bool) {
        let mut path = prefix.to_vec();
        let mut alias = None;
        for (index, token) in tree.iter().enumerate() {
            if let TokenTree::Group(list) = token {
                let list: Vec<TokenTree> = list.stream().into_iter().collect();
                for branch in list.split(|token| is(Some(token), ",")) {
                    self.read_use(branch, &path, is_export);
                }
                return;
            } else if is(Some(token), "as") {
                alias = Some(tree[index + 1].to_string());
                break;
            } else if !is(Some(token), ":") && !is(Some(token), ";") && !is(Some(token), "self") {
                path.push(token.to_string());
            }
        }
        if tree.is_empty() {
            return;
        }
        self.words.extend(path.iter().cloned());
        let name = alias.unwrap_or(path[path.len() - 1].clone());
        self.imports.insert(name, path.clone());
        if !is_export || path.ends_with(&["*".into()]) {
            self.paths.push(path);
        }
    }

    fn read_impl(&mut self, header: &[TokenTree]) {
        if header.iter().any(|token| is(Some(token), "for")) {
            return;
        }
        let mut depth = 0;
        for token in header {
            depth += i32::from(is(Some(token), "<")) - i32::from(is(Some(token), ">"));
            if depth == 0 && matches!(token, TokenTree::Ident(_)) {
                return self.extended_types.push(token.to_string());
            }
        }
    }
}

fn ends_an_item(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(_)) || is(Some(token), ";")
}

impl Source {
    fn read() -> Self {
        let mut source = Self(BTreeMap::new());
        source.add(Vec::new(), Path::new("src/lib.rs"));
        source
    }

    fn add(&mut self, path: ModulePath, file: &Path) {
        let mut module = Module::default();
        module.read(fs::read_to_string(file).unwrap().parse().unwrap());
        for child in &module.children {
            let child = [&path[..], std::slice::from_ref(child)].concat();
            let folder = Path::new("src").join(child.join("/"));
            if folder.is_dir() {
                self.add(child, &folder.join("mod.rs"));
            } else {
                self.add(child, &folder.with_extension("rs"));
            }
        }
        self.0.insert(path, module);
    }

    /// Follows a path through imports and re-exports, to the module that it names or that defines its item.
    fn resolve(&self, from: &[String], path: &[String]) -> Target {
        let mut at = from.to_vec();
        for name in path {
            let module = &self.0[&at];
            if name == "crate" {
                at.clear();
            } else if name == "super" {
                at.pop();
            } else if module.children.contains(name) {
                at.push(name.clone());
            } else if let Some(import) =
                module.imports.get(name).filter(|import| import[0] != *name)
            {
                match self.resolve(&at, import) {
                    Target::Module(module) => at = module,
                    item => return item,
                }
            } else {
                return Target::ItemOf(at);
            }
        }
        Target::Module(at)
    }

    /// Each pair of a file and another whose item it uses.
    fn uses(&self) -> BTreeSet<(ModulePath, ModulePath)> {
        let mut uses = BTreeSet::new();
        for (user, module) in &self.0 {
            for path in &module.paths {
                if let Target::ItemOf(used) = self.resolve(user, path)
                    && used != *user
                {
                    uses.insert((user.clone(), used));
                }
            }
        }
        uses
    }

    fn layer_of(&self, module: &[String]) -> usize {
        let layers = &self.0[&Vec::new()].children;
        layers.iter().position(|layer| *layer == module[0]).unwrap()
    }
}

enum Target {
    Module(ModulePath),
    ItemOf(ModulePath),
}

/// The uses that lie on a circle. A folder counts as a whole against its neighbours, and its `mod.rs` as a file in it.
fn circles(uses: &BTreeSet<(ModulePath, ModulePath)>) -> Vec<String> {
    let between_neighbours = |(user, used): &(ModulePath, ModulePath)| {
        let shared = user.iter().zip(used).take_while(|(a, b)| a == b).count();
        let node = |path: &ModulePath| match path.get(shared) {
            Some(_) => path[..=shared].join("/"),
            None => path.join("/") + "/mod",
        };
        (node(user), node(used))
    };
    let edges: BTreeSet<(String, String)> = uses.iter().map(between_neighbours).collect();
    let mut on_a_circle = Vec::new();
    for pair in uses {
        let (user, used) = between_neighbours(pair);
        let mut reached = BTreeSet::from([&used]);
        let mut to_visit = vec![&used];
        while let Some(node) = to_visit.pop() {
            for (from, to) in &edges {
                if from == node && reached.insert(to) {
                    to_visit.push(to);
                }
            }
        }
        if reached.contains(&user) {
            on_a_circle.push(format!("{} uses {}", pair.0.join("/"), pair.1.join("/")));
        }
    }
    on_a_circle
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn a_circle_is_found_through_a_re_export_and_across_folders() {
    let files = [
        ("", "mod a; mod b;"),
        ("a", "mod x; mod y; pub use x::X;"),
        ("a/x", "use super::{y}; fn f() { y::g() }"),
        (
            "a/y",
            "use super::X; #[cfg(test)] mod tests { use crate::b::B; }",
        ),
        ("b", "fn f() { crate::a::y::g() }"),
    ];
    let mut source = Source(BTreeMap::new());
    for (path, code) in files {
        let mut module = Module::default();
        module.read(code.parse().unwrap());
        source.0.insert(
            path.split_terminator('/').map(String::from).collect(),
            module,
        );
    }
    let mut uses = source.uses();
    assert_eq!(circles(&uses), ["a/x uses a/y", "a/y uses a/x"]);
    uses.insert((vec!["a".into(), "x".into()], vec!["b".into()]));
    assert!(circles(&uses).contains(&"b uses a/y".to_string()));
}

#[test]
fn no_files_or_folders_use_each_other_in_a_circle() {
    assert_none(&circles(&Source::read().uses()));
}

#[test]
fn a_folder_uses_only_those_above_it() {
    let source = Source::read();
    let mut faults = Vec::new();
    for (user, used) in source.uses() {
        if source.layer_of(&used) > source.layer_of(&user) {
            faults.push(format!("{} uses {}", user.join("/"), used.join("/")));
        }
    }
    assert_none(&faults);
}

/// A glob, or a method that is added to another file's type, would hide a circle from the test above and from a reader.
#[test]
fn imports_show_all_that_a_file_needs() {
    let mut faults = Vec::new();
    for (path, module) in &Source::read().0 {
        for glob in module
            .paths
            .iter()
            .filter(|used| used.ends_with(&["*".into()]))
        {
            faults.push(format!("{} imports {}", path.join("/"), glob.join("::")));
        }
        for name in &module.extended_types {
            if module.imports.contains_key(name) {
                faults.push(format!("{} adds methods to {name}", path.join("/")));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn the_upper_folders_are_pure_and_each_library_has_one_user() {
    const IMPURE: [&str; 8] = [
        "fs",
        "TcpStream",
        "TcpListener",
        "tokio",
        "async",
        "new_v4",
        "Instant",
        "SystemTime",
    ];
    const IMPURE_PATHS: [&str; 5] = [
        "Local::now",
        "Utc::now",
        "std::env",
        "rand::random",
        "rand::rng",
    ];
    const OWNERS: [(&str, &str); 5] = [
        ("burn", "learn/model"),
        ("sled", "store"),
        ("dicom_ul", "net"),
        ("dicom_object", "formats/dicom"),
        ("unix", "system/platform"),
    ];
    let source = Source::read();
    let last_pure_layer = source.layer_of(&["formats".into()]);
    let mut faults = Vec::new();
    for (path, module) in source.0.iter().filter(|(path, _)| !path.is_empty()) {
        let file = path.join("/");
        if source.layer_of(path) <= last_pure_layer {
            let has_path = |sign: &str| {
                module
                    .paths
                    .iter()
                    .any(|used| used.join("::").contains(sign))
            };
            for sign in IMPURE.into_iter().chain(IMPURE_PATHS) {
                if module.words.contains(sign) || (sign.contains("::") && has_path(sign)) {
                    faults.push(format!("{file} has {sign}"));
                }
            }
        }
        for (library, owner) in OWNERS {
            if module.words.contains(library) && !file.starts_with(owner) {
                faults.push(format!("{file} uses {library}"));
            }
        }
    }
    assert_none(&faults);
}
