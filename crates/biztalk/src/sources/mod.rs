//! The files of a folder, read as BizTalk artifacts and found again by their .NET names.

pub mod csharp;
mod map;
mod pipeline;
mod schema;

pub use map::Map;
pub use pipeline::Component;
pub use schema::{Root, Schema};

use std::collections::{BTreeMap, HashMap};

use xpath::Node;

use crate::File;
use crate::names::{file_name, folder_of, joined, nearness, short, stem};
use crate::report::{Entry, Notes};
use crate::xml::{self, Element};

const READ: [&str; 10] = [".xml", ".xsd", ".xsl", ".xslt", ".btm", ".btp", ".btproj", ".odx", ".btm.cs", ".xsd.cs"];
#[rustfmt::skip]
const BUILD_FILES: [&str; 12] = [
    ".sln", ".suo", ".user", ".snk", ".pdb", ".cache", ".btp.cs", ".odx.cs", "assemblyinfo.cs", ".vspscc", ".vssscc",
    ".gitignore",
];

#[derive(Default)]
pub struct Sources {
    pub bindings: Vec<(String, Node)>,
    /// The first stands for files that are in no project.
    pub projects: Vec<Project>,
    pub schemas: Shelf<Schema>,
    pub maps: Shelf<Map>,
    pub pipelines: Shelf<Vec<Component>>,
    pub orchestrations: Shelf<()>,
}

pub struct Project {
    pub assembly: String,
    pub folder: String,
    namespace: String,
}

pub struct Artifact<T> {
    /// Its .NET name, or just its own if no project file gives the namespace.
    pub full_name: String,
    pub file: String,
    pub project: usize,
    pub content: T,
}

pub struct Shelf<T> {
    pub all: Vec<Artifact<T>>,
    by_short_name: HashMap<String, Vec<usize>>,
    by_file: HashMap<String, usize>,
}

/// The text of each file that was read, with its path, by that path in lower case.
type Texts = BTreeMap<String, (String, String)>;

/// What the project files say of where each file belongs.
#[derive(Default)]
struct Listing {
    by_file: HashMap<String, (usize, String)>,
    by_folder: HashMap<String, usize>,
}

/// Whether the importer looks into a file of this name.
pub fn is_read(path: &str) -> bool {
    READ.iter().any(|ending| path.to_lowercase().ends_with(ending))
}

/// Whether a folder holds only what tools have made.
pub fn is_skipped_folder(name: &str) -> bool {
    ["bin", "obj", ".git", ".vs", ".svn"].iter().any(|skipped| name.eq_ignore_ascii_case(skipped))
}

impl Sources {
    /// Also gives a line of the report for each file that is no artifact, or is damaged.
    pub fn read(files: Vec<File>) -> (Sources, Vec<Entry>) {
        let (mut texts, mut unread, mut build_files) = (Texts::new(), BTreeMap::new(), 0);
        for File { path, bytes } in files {
            let path = joined("", &path);
            let lower = path.to_lowercase();
            let decode = |bytes: Vec<u8>| {
                let text = xpath::decode(&bytes, None, true, None).map(String::from);
                text.map_err(|error| format!("It cannot be read as text: {error}."))
            };
            if BUILD_FILES.iter().any(|ending| lower.ends_with(ending))
                || folder_of(&path).split('/').any(is_skipped_folder)
            {
                build_files += 1;
                continue;
            }
            let bytes = bytes.map_err(|error| format!("It cannot be read: {error}."));
            match bytes.and_then(|bytes| if is_read(&path) { decode(bytes) } else { Err(advice(&lower).into()) }) {
                Ok(text) => drop(texts.insert(lower, (path, text))),
                Err(reason) => drop(unread.insert(path, reason)),
            }
        }
        let mut sources = Sources::default();
        sources.projects.push(Project { assembly: "BizTalk".into(), folder: String::new(), namespace: String::new() });
        let mut listing = Listing::default();
        // A file that others are compiled from, or that a map names, is read before those.
        for endings in [&[".btproj"][..], &[".xsd", ".btp", ".odx", ".xml", ".btm"], &[".cs"], &[".xsl", ".xslt"]] {
            for (lower, (path, text)) in &texts {
                if endings.iter().any(|ending| lower.ends_with(ending))
                    && let Err(reason) = sources.add((path, lower, text), &texts, &mut listing)
                {
                    unread.insert(path.clone(), reason);
                }
            }
        }
        let entry = |(path, reason): (String, String)| Notes::blocked(reason).entry(None, "File", &path, &path);
        let mut entries: Vec<_> = unread.into_iter().map(entry).collect();
        if build_files > 0 {
            let remarks = vec!["Solution files, keys and what a build makes are not needed.".into()];
            entries.push(Notes { remarks, ..Notes::default() }.entry(
                None,
                "Files",
                &format!("{build_files} of the build"),
                "",
            ));
        }
        (sources, entries)
    }

    fn add(
        &mut self,
        (path, lower, text): (&str, &str, &str),
        texts: &Texts,
        listing: &mut Listing,
    ) -> Result<(), String> {
        let (source, is_generated) = lower.strip_suffix(".cs").map_or((lower, false), |source| (source, true));
        let (project, listed_name) =
            listing.place(source, &path[..path.len() - if is_generated { 3 } else { 0 }], &self.projects);
        let name = is_generated.then(|| csharp::class_name(text)).flatten().unwrap_or(listed_name);
        match source.rsplit('.').next().unwrap_or("") {
            "xsd" | "btm" if is_generated && texts.contains_key(source) => {}
            "xsd" if is_generated && self.schemas.has(&name, project) => return Err(leftover(&name)),
            "btm" if is_generated && self.maps.has(&name, project) => return Err(leftover(&name)),
            "xsd" if is_generated => {
                let code = csharp::constant(text, "_strSchema").ok_or("It holds no schema.")?;
                self.schemas.add(name, &path[..path.len() - 3], project, Schema::read(code)?)
            }
            "btm" if is_generated => self.maps.add(name, path, project, Map::compiled(text)?),
            "xsd" => self.schemas.add(name, path, project, Schema::read(text.into())?),
            "btm" => self.maps.add(name, path, project, Map::designed(path, text, texts)?),
            "xsl" | "xslt" if self.maps.all.iter().any(|map| map.content.stylesheet.as_deref() == Some(lower)) => {}
            "xsl" | "xslt" => self.maps.add(name, path, project, Map::by_itself(text)),
            "btp" => self.pipelines.add(name, path, project, pipeline::read(text)?),
            "odx" => self.orchestrations.add(name, path, project, ()),
            "btproj" => self.add_project(path, Element::of(&xml::parse(text)?), listing),
            _ => match xml::parse(text)? {
                root if Element::of(&root).name() == "BindingInfo" => self.bindings.push((path.into(), root)),
                root => match Element::of(&root).name() {
                    "ExtensionObjects" => {}
                    "brl" => {
                        return Err("Business rules do not run here. Write them as subscriptions or a function.".into());
                    }
                    "BAMDefinition" => {
                        return Err("There is no BAM. Promotions and variables are tracked and can be searched.".into());
                    }
                    other => return Err(format!("It is not a BizTalk artifact: its root element is {other}.")),
                },
            },
        }
        Ok(())
    }

    fn add_project(&mut self, path: &str, project: Element, listing: &mut Listing) {
        let (folder, position) = (folder_of(path), self.projects.len());
        let or = |text: String, fallback: &str| if text.is_empty() { fallback.into() } else { text };
        let assembly = or(project.text("PropertyGroup/AssemblyName"), stem(path));
        let namespace = or(project.text("PropertyGroup/RootNamespace"), &assembly);
        for item in project.all("ItemGroup").into_iter().flat_map(Element::children) {
            let file = joined(folder, item.attribute("Include"));
            let name = format!("{}.{}", or(item.text("Namespace"), &namespace), or(item.text("TypeName"), stem(&file)));
            listing.by_file.insert(file.to_lowercase(), (position, name));
        }
        listing.by_folder.insert(folder.to_lowercase(), position);
        self.projects.push(Project { assembly, folder: folder.into(), namespace });
    }
}

impl Listing {
    /// A file's project and .NET name.
    fn place(&self, lower: &str, path: &str, projects: &[Project]) -> (usize, String) {
        self.by_file.get(lower).cloned().unwrap_or_else(|| {
            let mut folders =
                std::iter::successors(Some(folder_of(lower)), |at| (!at.is_empty()).then(|| folder_of(at)));
            let project = folders.find_map(|folder| self.by_folder.get(folder).copied()).unwrap_or(0);
            (project, format!("{}.{}", projects[project].namespace, stem(path)).trim_start_matches('.').into())
        })
    }
}

fn leftover(name: &str) -> String {
    format!("It is left over from an earlier build, and {name} is read from its source.")
}

fn advice(lower: &str) -> &'static str {
    match file_name(lower).rsplit('.').next().unwrap_or("") {
        "msi" => "An installer is not opened. Export the application's bindings, and add its project sources.",
        "dll" => "Assemblies do not run here. Add the sources of BizTalk projects, and write other code as functions.",
        "cs" | "vb" | "csproj" => ".NET code does not run here. Write what is still needed as a function or a script.",
        _ => "It is not a BizTalk artifact.",
    }
}

impl<T> Default for Shelf<T> {
    fn default() -> Shelf<T> {
        Shelf { all: vec![], by_short_name: HashMap::new(), by_file: HashMap::new() }
    }
}

impl<T> Shelf<T> {
    fn add(&mut self, full_name: String, file: &str, project: usize, content: T) {
        self.by_short_name.entry(short(&full_name).into()).or_default().push(self.all.len());
        self.by_file.insert(file.to_lowercase(), self.all.len());
        self.all.push(Artifact { full_name, file: file.into(), project, content });
    }

    fn has(&self, full_name: &str, project: usize) -> bool {
        self.namesakes(full_name).any(|(_, other)| other.full_name == full_name && other.project == project)
    }

    fn namesakes(&self, full_name: &str) -> impl Iterator<Item = (usize, &Artifact<T>)> {
        self.by_short_name.get(short(full_name)).into_iter().flatten().map(|position| (*position, &self.all[*position]))
    }

    /// The position of what the file `from` means by a relative path, or by a .NET name with or without its assembly and
    /// a `+Root`. Of several with that name, it is the nearest.
    pub fn find(&self, reference: &str, from: &str) -> Option<usize> {
        if let Some(position) = self.by_file.get(&joined(folder_of(from), reference).to_lowercase()) {
            return Some(*position);
        }
        let name = reference.split([',', '+']).next().unwrap_or("").trim();
        let fitting = self.namesakes(name).filter(|(_, it)| it.full_name == name || it.project == 0);
        let rank = |(position, it): &(usize, &Artifact<T>)| {
            (it.full_name == name, nearness(&it.file, from), std::cmp::Reverse(*position))
        };
        fitting.max_by_key(rank).map(|(position, _)| position)
    }
}
