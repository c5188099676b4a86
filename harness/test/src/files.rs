//! Turns a name or a path into a scenario or a server design. A built-in name goes first.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use retrylab::parts::{
    Catalog, Error, ErrorStatuses, Lists, Result, Scenario, Server, Source, Strategy, built_in_scenarios,
    read_design, read_scenario,
};

const MAX_BYTES: u64 = 1 << 20;

pub(crate) fn scenario(name: &str, client: &str) -> Result<Scenario> {
    let catalog = Catalog::standard()?;
    match built_in_scenarios(name, &catalog) {
        Ok(found) => the_one(found, "scenario"),
        Err(unknown) if !is_path(name, Path::new("")) => Err(unknown),
        Err(_) => {
            // The file may have an `[expect]` table for this client.
            let stand_in = Strategy { declared_name: client.to_owned(), ..catalog.main()[0].clone() };
            let known = [catalog.all(), &[stand_in]].concat();
            let beside =
                FilesBeside { folder: Path::new(name).parent().unwrap_or(Path::new("")), catalog: &catalog };
            read_scenario(&read(Path::new(name))?, &known, ErrorStatuses::Usual, &beside)
        }
    }
}

/// A path is relative to `folder`.
pub(crate) fn server(name: &str, folder: &Path) -> Result<Vec<Server>> {
    match Server::named(name) {
        Err(_) if is_path(name, folder) => Ok(vec![read_design(&read(&folder.join(name))?)?]),
        built_in => built_in,
    }
}

pub(crate) fn the_one<T>(found: Vec<T>, what: &str) -> Result<T> {
    match <[T; 1]>::try_from(found) {
        Ok([one]) => Ok(one),
        Err(_) => Err(Error::new(format!("a run has one {what}")).help("name each in turn")),
    }
}

fn is_path(name: &str, folder: &Path) -> bool {
    name.contains(['/', '\\', '.']) || folder.join(name).is_file()
}

fn read(path: &Path) -> Result<Source> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > MAX_BYTES => {
            Err(Error::new(format!("{name} is over the limit of 1 MiB")))
        }
        Ok(_) => Source::decode(&name, &bytes),
        Err(cause) => Err(Error::new(format!("cannot read {name}: {cause}"))),
    }
}

/// The files that a scenario file names are relative to its folder.
struct FilesBeside<'a> {
    folder: &'a Path,
    catalog: &'a Catalog,
}

impl Lists for FilesBeside<'_> {
    fn add_strategy(&self, strategies: &mut Vec<Strategy>, entry: &str) -> Result<()> {
        match self.catalog.add(strategies, entry) {
            Err(_) if is_path(entry, self.folder) => {
                strategies.push(self.catalog.read(&read(&self.folder.join(entry))?)?)
            }
            built_in => built_in?,
        }
        Ok(())
    }

    fn add_server(&self, servers: &mut Vec<Server>, entry: &str) -> Result<()> {
        servers.extend(server(entry, self.folder)?);
        Ok(())
    }
}
