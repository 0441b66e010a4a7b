//! Extracts the dependencies between a crate's modules from the tokens of its source files.

use std::collections::BTreeMap;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The segments of a path from the crate root. A glob import ends in `*`.
pub type ModulePath = Vec<String>;

/// A path that the code of `module`, in `file`, names.
pub struct Reference {
    pub file: String,
    pub module: ModulePath,
    pub target: ModulePath,
}

#[derive(Default)]
struct Scanner {
    references: Vec<Reference>,
    /// The target of each name that a `use` item binds.
    imports: BTreeMap<ModulePath, ModulePath>,
}

/// The module that `file`, a path relative to `src`, defines.
pub fn get_module_path(file: &str) -> ModulePath {
    let segments = file.trim_end_matches(".rs").split('/');
    segments.filter(|segment| !["lib", "mod"].contains(segment)).map(String::from).collect()
}

/// Every path in `sources`, which maps files to their text, and every re-export that it leads through.
pub fn collect_references(sources: &BTreeMap<String, String>) -> Vec<Reference> {
    let mut scanner = Scanner::default();
    for (file, text) in sources {
        scanner.scan_tokens(file, &get_module_path(file), text.parse().expect(file));
    }
    let mut references = Vec::new();
    for Reference { file, module, target } in scanner.references {
        let mut chain = vec![target];
        // A function can be re-exported under its module's name, so each import is followed only once.
        let mut visited_names = Vec::new();
        while let Some(path) = chain.last()
            && let Some((name, import)) = (1..=path.len())
                .filter_map(|length| scanner.imports.get_key_value(&path[..length]))
                .find(|(name, _)| !visited_names.contains(name))
        {
            let next = [&import[..], &path[name.len()..]].concat();
            if name.len() == 1 {
                // The crate root only re-exports, and belongs to no layer.
                chain.pop();
            }
            visited_names.push(name);
            chain.push(next);
        }
        references.extend(chain.into_iter().map(|target| Reference {
            file: file.clone(),
            module: module.clone(),
            target,
        }));
    }
    references
}

fn is_punct(token: &TokenTree, expected: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == expected)
}

fn starts_with_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second, ..] if is_punct(first, ':') && is_punct(second, ':'))
}

impl Scanner {
    fn scan_tokens(&mut self, file: &str, module: &ModulePath, stream: TokenStream) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let mut rest = &tokens[..];
        loop {
            rest = match rest {
                [] => return,
                [TokenTree::Ident(keyword), name, TokenTree::Group(body), tail @ ..] if keyword == "mod" => {
                    self.scan_tokens(file, &[&module[..], &[name.to_string()]].concat(), body.stream());
                    tail
                }
                [TokenTree::Ident(keyword), tail @ ..] if keyword == "use" => {
                    self.scan_path(file, module, module.clone(), tail, true)
                }
                [TokenTree::Ident(_), tail @ ..] if starts_with_separator(tail) => {
                    self.scan_path(file, module, module.clone(), rest, false)
                }
                [TokenTree::Group(group), tail @ ..] => {
                    self.scan_tokens(file, module, group.stream());
                    tail
                }
                [_, tail @ ..] => tail,
            };
        }
    }

    /// Records the path or `use` tree that starts `tokens`, relative to `target`. Returns the tokens after it.
    fn scan_path<'a>(
        &mut self,
        file: &str,
        module: &ModulePath,
        mut target: ModulePath,
        mut tokens: &'a [TokenTree],
        is_import: bool,
    ) -> &'a [TokenTree] {
        while let [token, tail @ ..] = tokens {
            match token {
                TokenTree::Ident(name) if name == "crate" => target.clear(),
                TokenTree::Ident(name) if name == "super" => target.truncate(target.len() - 1),
                TokenTree::Ident(name) if name == "self" => {}
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    let items: Vec<_> = group.stream().into_iter().collect();
                    for item in items.split(|token| is_punct(token, ',')).filter(|item| !item.is_empty()) {
                        self.scan_path(file, module, target.clone(), item, is_import);
                    }
                    return tail;
                }
                _ if matches!(token, TokenTree::Ident(_)) || is_punct(token, '*') => {
                    target.push(token.to_string())
                }
                _ => break,
            }
            if !starts_with_separator(tail) {
                tokens = tail;
                break;
            }
            tokens = &tail[2..];
        }
        let name = match tokens {
            [TokenTree::Ident(keyword), alias, ..] if keyword == "as" => Some(alias.to_string()),
            _ => target.last().cloned(),
        };
        if let Some(name) = name.filter(|name| is_import && name != "*") {
            self.imports.insert([&module[..], &[name]].concat(), target.clone());
        }
        self.references.push(Reference { file: file.into(), module: module.clone(), target });
        tokens
    }
}
