//! Figures 2 to 8.

use super::experiment::Experiment;
use super::{Effort, tables};
use crate::plot::{Figure, Panel, colours, physics};

const ERROR_LABEL: &str = "relative L2 error";
const LOSS_LABEL: &str = "mean square error of W";

/// The numbers of the figures that [`create_figures`] returns.
pub const NUMBERS: std::ops::RangeInclusive<u8> = 2..=8;

/// The paper's number for a figure, the figure, and its caption.
pub type CaptionedFigure = (u8, Figure, &'static str);

pub fn create_figures(
    single_mode: &Experiment,
    five_mode: &[Experiment],
    effort: Effort,
) -> Vec<CaptionedFigure> {
    let curves_caption = "The coldest, a middle and the hottest test run, and the worst of the rest.";
    vec![
        (
            2,
            physics::create_dispersion_figure(&[0.35]),
            "The dispersion relation. The dot is the single-mode case at T = 1.",
        ),
        (3, draw_predictions("One mode: test runs", single_mode), curves_caption),
        (
            4,
            draw_single_mode_losses(single_mode),
            "Each dot is the model that training would write if it stopped there. Last layers are solved by \
             least squares, so the loss is small from the first step.",
        ),
        (5, draw_predictions("Five modes: test runs", &five_mode[2]), curves_caption),
        (6, draw_five_mode_losses(five_mode), "As Figure 4, for each row of Table 4."),
        (7, draw_convergence(five_mode, effort), "The errors of Table 4, and the last losses of Figure 6."),
        (
            8,
            draw_error_distribution(&five_mode[3]),
            "The error of every test run in the last row of Table 4.",
        ),
    ]
}

fn draw_predictions(title: &str, Experiment { times, test, .. }: &Experiment) -> Figure {
    let errors = test.compute_errors();
    let mut runs: Vec<usize> = (0..errors.len()).collect();
    runs.sort_by(|&a, &b| test.temperatures[a].total_cmp(&test.temperatures[b]));
    let mut selected_runs = vec![runs[0], runs[runs.len() / 2], runs[runs.len() - 1]];
    runs.retain(|run| !selected_runs.contains(run));
    selected_runs.extend(runs.into_iter().max_by(|&a, &b| errors[a].total_cmp(&errors[b])));
    let panel = |run: usize| {
        physics::create_comparison_panel(
            times,
            &test.kinetic.row(run).to_vec(),
            "DeepONet",
            &test.predicted.row(run).to_vec(),
        )
        .with_title(format!("T = {:.3}, error {:.1e}", test.temperatures[run], errors[run]))
    };
    Figure::new(title, selected_runs.into_iter().map(panel))
}

fn draw_single_mode_losses(Experiment { steps, losses: [training, test], .. }: &Experiment) -> Figure {
    let panel = Panel::new("step", LOSS_LABEL)
        .with_log_y()
        .add_line_with_markers("training", steps, training)
        .add_line_with_markers("test", steps, test);
    Figure::new("One mode: losses", [panel])
}

fn draw_five_mode_losses(experiments: &[Experiment]) -> Figure {
    let panel = |split: usize, title: &str| {
        experiments.iter().fold(
            Panel::new("step", LOSS_LABEL).with_title(title).with_log_y(),
            |panel, experiment| {
                panel.add_line_with_markers(
                    format!("{} runs", experiment.count_runs()[0]),
                    &experiment.steps,
                    &experiment.losses[split],
                )
            },
        )
    };
    Figure::new(
        "Five modes: losses, by the number of training runs",
        [panel(0, "training"), panel(1, "test")],
    )
}

fn draw_convergence(experiments: &[Experiment], effort: Effort) -> Figure {
    let rows = tables::list_five_mode_rows(experiments, None);
    let collect_column = |value: fn(&tables::Row) -> f64| rows.iter().map(value).collect::<Vec<_>>();
    let runs = collect_column(|row| row.runs[0] as f64);
    let create_panel =
        |label: &str| Panel::new("training runs", label).with_log_x().with_log_y().with_x_ticks(&runs);
    let mut errors = create_panel(&format!("mean {ERROR_LABEL}"))
        .add_line_with_markers("training", &runs, &collect_column(|row| row.landau_errors[0]))
        .add_line_with_markers("test", &runs, &collect_column(|row| row.landau_errors[1]))
        .add_line_with_markers("cubic spline, test", &runs, &collect_column(|row| row.spline));
    if effort == Effort::Full {
        errors = errors
            .add_dashed_line("paper, training", &runs, &collect_column(|row| row.paper_errors[0]))
            .with_colour(colours::BLUE);
        errors = errors
            .add_dashed_line("paper, test", &runs, &collect_column(|row| row.paper_errors[1]))
            .with_colour(colours::RED);
    }
    let collect_last_losses =
        |split: usize| experiments.iter().filter_map(|t| t.losses[split].last().copied()).collect::<Vec<_>>();
    let losses = create_panel(LOSS_LABEL)
        .add_line_with_markers("training", &runs, &collect_last_losses(0))
        .add_line_with_markers("test", &runs, &collect_last_losses(1));
    Figure::new("Five modes: errors and losses", [errors, losses])
}

fn draw_error_distribution(experiment: &Experiment) -> Figure {
    let errors = experiment.test.compute_errors();
    let temperatures = &experiment.test.temperatures;
    let histogram = Panel::new(ERROR_LABEL, "test runs").with_log_x().add_histogram("DeepONet", &errors, 20);
    let scatter = Panel::new("temperature T", ERROR_LABEL).with_log_y();
    let scatter = scatter
        .add_markers("cubic spline", temperatures, &experiment.spline_errors)
        .with_colour(colours::GREEN)
        .with_line_width(1.4);
    let scatter = scatter
        .add_markers("DeepONet", temperatures, &errors)
        .with_colour(colours::BLUE)
        .with_line_width(1.6);
    Figure::new(
        format!("Five modes: test errors with {} training runs", experiment.count_runs()[0]),
        [histogram, scatter],
    )
}
