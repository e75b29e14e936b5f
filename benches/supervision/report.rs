use std::process::ExitCode;
use std::time::Duration;

#[derive(Default)]
pub struct Report {
    missed: usize,
}

/// Times, in milliseconds.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn push(&mut self, time: Duration) {
        self.0.push(time.as_secs_f64() * 1e3);
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// The median of the differences between samples that were taken side by side.
    pub fn above(&self, floor: &Self) -> f64 {
        Self(self.0.iter().zip(&floor.0).map(|(ours, theirs)| ours - theirs).collect()).median()
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) * percent / 100]
    }
}

impl Report {
    pub fn times(&self, what: &str, samples: &Samples) {
        let (median, worst, count) = (samples.median(), samples.percentile(99), samples.0.len());
        println!("  {what:<58}{median:>9.2} ms    p99 {worst:.2}, n = {count}");
    }

    pub fn figure(&self, what: &str, value: f64, unit: &str) {
        println!("  {what:<58}{value:>9.2} {unit}");
    }

    pub fn target(&mut self, what: &str, value: f64, unit: &str, at_most: f64) {
        self.missed += usize::from(value > at_most);
        let verdict = if value > at_most { "MISSED" } else { "met" };
        println!("  {what:<58}{value:>9.2} {unit:<5} target {at_most}: {verdict}");
    }

    pub fn verdict(&self) -> ExitCode {
        println!("\ntargets missed: {}", self.missed);
        if self.missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
