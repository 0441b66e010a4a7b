//! Progress reports, checkpoint paths and pauses of a training run.

use std::path::Path;

/// The progress callback, checkpoint path and stopping step of a training run.
#[derive(Clone, Copy)]
pub struct TrainingMonitor<'a> {
    /// Called after each step with the number of steps done and the batch's loss.
    pub progress: &'a (dyn Fn(usize, f64) + Sync),
    /// A file that is rewritten every few seconds. If it exists, training resumes from it, and
    /// ends with the same bits as if it had never stopped.
    pub checkpoint: Option<&'a Path>,
    /// The index and the count of the stages that train one model.
    pub(super) stage: [usize; 2],
    /// Whether each stage starts from the result of the one before.
    pub(super) is_sequential: bool,
    last_step: usize,
}

impl<'a> TrainingMonitor<'a> {
    /// Monitors a complete training run.
    pub fn new(progress: &'a (dyn Fn(usize, f64) + Sync), checkpoint: Option<&'a Path>) -> Self {
        Self { progress, checkpoint, stage: [0, 1], is_sequential: false, last_step: usize::MAX }
    }

    /// Pauses once `last_step` / `steps` of the training is done, which then returns the partly trained model.
    pub fn stop_after(self, last_step: usize) -> Self {
        Self { last_step, ..self }
    }

    /// Monitors one of `count` independent trainings that make one model.
    pub(super) fn select_stage(self, index: usize, count: usize) -> Self {
        Self { stage: [index, count], ..self }
    }

    /// Monitors one of `count` trainings, each of which starts from the result of the one before.
    pub(super) fn select_sequential_stage(self, index: usize, count: usize) -> Self {
        Self { is_sequential: true, ..self.select_stage(index, count) }
    }

    /// How many of this stage's `step_count` steps are done at the pause, or at the end if there is none.
    ///
    /// Independent stages advance equally. A sequential stage finishes before the next begins, since a
    /// checkpoint of the next would otherwise descend from weights that a resumed run goes on to change.
    pub(super) fn count_stage_steps(&self, step_count: usize) -> usize {
        let [index, count] = self.stage;
        let last_step = self.last_step.min(step_count);
        if self.is_sequential {
            (last_step * count).saturating_sub(index * step_count).min(step_count)
        } else {
            last_step
        }
    }
}

impl Default for TrainingMonitor<'_> {
    fn default() -> Self {
        Self::new(&|_, _| {}, None)
    }
}
