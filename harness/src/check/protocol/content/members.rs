//! The named values of a request, packed closely, because those of every call in a run are kept.

/// Each value by its name: a JSON Pointer such as `/items/0/id`, or `?page` for the query. They are
/// in the order of their names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Members {
    names: String,
    values: Vec<u8>,
    /// Where each member ends in `names` and in `values`. The next one starts there.
    ends: Vec<(u32, u32)>,
}

/// Gathers members in any order.
#[derive(Default)]
pub struct UnsortedMembers(Members);

impl Members {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        (0..self.ends.len()).map(|index| self.at(index))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(name, _)| name)
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        let (mut low, mut high) = (0, self.ends.len());
        while low < high {
            let middle = low.midpoint(high);
            let (found, value) = self.at(middle);
            match found.cmp(name) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
                std::cmp::Ordering::Equal => return Some(value),
            }
        }
        None
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str, &[u8]) -> bool) {
        if !self.iter().all(|(name, value)| is_kept(name, value)) {
            *self = Self::packed(self.iter().filter(|(name, value)| is_kept(name, value)));
        }
    }

    pub fn bytes_held(&self) -> usize {
        self.names.len() + self.values.len() + size_of_val(&self.ends[..])
    }

    fn at(&self, index: usize) -> (&str, &[u8]) {
        let (name_start, value_start) = if index == 0 { (0, 0) } else { self.ends[index - 1] };
        let (name_end, value_end) = self.ends[index];
        (
            &self.names[name_start as usize..name_end as usize],
            &self.values[value_start as usize..value_end as usize],
        )
    }

    fn push(&mut self, name: &str, value: &[u8]) {
        self.names += name;
        self.values.extend(value);
        self.ends.push((self.names.len() as u32, self.values.len() as u32));
    }

    fn packed<'a>(members: impl Iterator<Item = (&'a str, &'a [u8])>) -> Self {
        let mut packed = Self::default();
        for (name, value) in members {
            packed.push(name, value);
        }
        packed.names.shrink_to_fit();
        packed.values.shrink_to_fit();
        packed.ends.shrink_to_fit();
        packed
    }

    /// Members of one name stay in their order.
    fn sorted(&self) -> Self {
        let mut order: Vec<usize> = (0..self.ends.len()).collect();
        order.sort_by_key(|index| self.at(*index).0);
        Self::packed(order.into_iter().map(|index| self.at(index)))
    }
}

impl UnsortedMembers {
    pub fn add(&mut self, name: &str, value: &[u8]) {
        self.0.push(name, value);
    }

    pub fn bytes_held(&self) -> usize {
        self.0.bytes_held()
    }

    /// A name that a form repeats gets a number from its second use on, so that no value is lost.
    pub fn finish(self) -> Members {
        let sorted = self.0.sorted();
        if sorted.names().zip(sorted.names().skip(1)).all(|(name, next)| name != next) {
            return sorted;
        }
        let (mut numbered, mut previous, mut repeats) = (Members::default(), None, 0);
        for (name, value) in sorted.iter() {
            if previous == Some(name) {
                repeats += 1;
                numbered.push(&format!("{name}/{repeats}"), value);
            } else {
                (previous, repeats) = (Some(name), 0);
                numbered.push(name, value);
            }
        }
        numbered.sorted()
    }
}
