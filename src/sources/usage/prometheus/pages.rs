//! Runs a query in as many pieces as the server's limits need. It is split by time first, and by
//! labels such as the namespace if a single step is still too much.

use crate::sources::usage::prometheus::api::{Api, Grid, OnSeries};
use crate::sources::usage::prometheus::error::PrometheusError;
use crate::sources::usage::prometheus::selection::{Figure, Selection};

/// Prometheus refuses more than 11,000 points for a series.
const MAX_STEPS: u64 = 10_000;
/// After this many pages in a row, a larger one is tried again, since a failure may have been
/// chance, or the cluster may have been larger for a while.
const PAGES_BEFORE_GROWING: u32 = 8;
/// A server that is silent this many times in a row is taken to be gone.
const MAX_TIMEOUTS: u32 = 5;

pub struct Pager<'a, 'b> {
    pub api: &'a mut Api<'b>,
    pub figure: Figure,
    /// How many steps the first page has. No page has more.
    pub page_steps: u64,
    pub on_series: &'a mut OnSeries<'a>,
    /// This is told how many steps of the grid are done.
    pub on_progress: &'a dyn Fn(u64),
}

impl Pager<'_, '_> {
    pub fn read(&mut self, selection: &Selection, grid: Grid) -> Result<(), PrometheusError> {
        self.read_part(selection, grid, 0)
    }

    /// `splits` is the number of labels that the selection has been split by.
    fn read_part(
        &mut self,
        selection: &Selection,
        grid: Grid,
        splits: usize,
    ) -> Result<(), PrometheusError> {
        let query = selection.query(self.figure);
        let largest = self.page_steps.clamp(1, MAX_STEPS);
        let mut size = largest;
        let mut done = 0;
        let mut successes = 0;
        let mut timeouts = 0;
        while done < grid.count {
            let rest =
                Grid { first: grid.first + done * grid.step, count: grid.count - done, ..grid };
            let page = Grid { count: size.min(rest.count), ..rest };
            match self.api.query_range(&query, page, self.on_series) {
                Ok(has_results) => {
                    done += page.count;
                    successes += 1;
                    timeouts = 0;
                    if !has_results || successes % PAGES_BEFORE_GROWING == 0 {
                        size = largest.min(size * 2);
                    }
                    if splits == 0 {
                        (self.on_progress)(done);
                    }
                }
                Err(error) => {
                    successes = 0;
                    timeouts += u32::from(matches!(error, PrometheusError::TimedOut(_)));
                    if !error.may_be_due_to_size() || timeouts == MAX_TIMEOUTS {
                        return Err(error);
                    }
                    if page.count == 1 {
                        return self.read_by_label(selection, rest, splits, error);
                    }
                    size = page.count / 2;
                }
            }
        }
        Ok(())
    }

    /// Reads the series of each value of the next label apart. Fails with `error` if no label is
    /// left.
    fn read_by_label(
        &mut self,
        selection: &Selection,
        grid: Grid,
        splits: usize,
        error: PrometheusError,
    ) -> Result<(), PrometheusError> {
        let Some(label) = selection.level.splitting_labels().get(splits) else { return Err(error) };
        let mut values = self.api.label_values(label, &selection.selectors())?;
        // The empty value stands for the series that lack the label.
        values.retain(|value| !value.is_empty());
        values.push(String::new());
        for value in values {
            self.read_part(&selection.with(label, &value), grid, splits + 1)?;
        }
        Ok(())
    }
}
