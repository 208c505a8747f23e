//! BUND as a target.

use tercet::bund::Vm;
use tercet::{Host, Interrupt, Machine, Progress, Section, Source, Stop};

use super::{Kind, Marks, Probe, Target};

impl Target for Vm {
    fn kind(&self) -> Kind<'_> {
        Kind::Bund(self)
    }

    fn replica(&self) -> Option<Box<dyn Target>> {
        Some(Box::new(self.replica()?))
    }

    fn advance(&mut self, host: &mut dyn Host, most: u64) -> Result<Progress, Stop> {
        self.run(host, most)
    }

    fn set_marks(&mut self, marks: &Marks) {
        self.set_marks(&marks.spots, marks.floor, marks.has_watches);
    }

    fn set_budget(&mut self, budget: u64) {
        self.set_budget(budget);
    }

    fn set_interrupt(&mut self, interrupt: Interrupt) {
        self.set_interrupt(interrupt);
    }

    fn notices_changes(&self) -> bool {
        true
    }

    fn steps(&self) -> u64 {
        self.steps()
    }

    fn spot(&self) -> Option<u64> {
        self.spot()
    }

    fn depth(&self) -> i64 {
        self.depth() as i64
    }

    fn source(&self) -> Option<&Source> {
        self.source()
    }

    fn spots_on(&self, line: usize) -> Vec<u64> {
        self.spots_on(line)
    }

    fn line_of(&self, spot: u64) -> Option<usize> {
        Some(self.place(spot)?.line)
    }

    fn spots_named(&self, name: &str) -> Result<Vec<u64>, String> {
        let spots = self.spots_named(name);
        if spots.is_empty() {
            Err(format!("the program neither registers nor calls `{name}`"))
        } else {
            Ok(spots)
        }
    }

    fn probe(&self, name: &str) -> Result<Probe, String> {
        let terms =
            Vec::from_iter(self.source().into_iter().flat_map(|source| source.text().split_whitespace()));
        if terms.array_windows().any(|pair| *pair == [":>", name]) && self.var(name).is_empty() {
            return Err(format!(
                "`{name}` is a local: `break` on the line that sets it, or `watch :{name}` for a var"
            ));
        }
        Ok(Probe::Var(name.strip_prefix(':').unwrap_or(name).into()))
    }

    fn fingerprint(&self, probe: &Probe) -> u64 {
        if let Probe::Var(name) = probe { self.var_fingerprint(name) } else { 0 }
    }

    fn reading(&self, probe: &Probe) -> String {
        let values = if let Probe::Var(name) = probe { self.var(name) } else { Vec::new() };
        if values.is_empty() { "unset".into() } else { values.join(" and ") }
    }

    fn sections(&self, most: usize) -> Vec<Section> {
        self.overview(most)
    }
}
