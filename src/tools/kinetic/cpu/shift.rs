//! Shifts periodic real lines, each by its own distance, through Fourier space.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::fft::Fft;
use super::lanes::{Lanes, MAX_LANES, Pair, Real};
use crate::tools::kinetic::scheme::compute_filter_gains;

/// The shifts along one axis.
pub struct Shifter<T> {
    fft: Fft<T>,
    /// Twice the spectrum of a part that every line has and that is not stored.
    background: Vec<[T; 2]>,
    filter_rate: f64,
    /// The filter and the transforms' scale, for each duration used so far.
    gains: Vec<(f64, Vec<T>)>,
}

/// A [`Shifter`] set to one duration.
pub struct Shift<'a, T> {
    shifter: &'a Shifter<T>,
    gains: &'a [T],
}

impl<T: Real> Shifter<T> {
    pub fn new(background: &[Complex64], filter_rate: f64) -> Self {
        // Flushing what cannot matter keeps subnormal numbers, which are slow, out of the loop.
        let to_doubled = |x: f64| T::from_f64(if x.abs() < 1e-20 { 0.0 } else { 2.0 * x });
        Self {
            fft: Fft::new(2 * background.len()),
            background: background.iter().map(|z| [to_doubled(z.re), to_doubled(z.im)]).collect(),
            filter_rate,
            gains: Vec::new(),
        }
    }

    pub fn prepare_shift(&mut self, duration: f64) -> Shift<'_, T> {
        let index = self.gains.iter().position(|(d, _)| *d == duration).unwrap_or_else(|| {
            let points = self.fft.positions.len();
            let gains = compute_filter_gains(points, self.filter_rate * duration)
                .map(|g| T::from_f64(g.max(1e-12) / (2 * points) as f64));
            self.gains.push((duration, gains.collect()));
            self.gains.len() - 1
        });
        Shift { shifter: self, gains: &self.gains[index].1 }
    }
}

impl<T: Real> Shift<'_, T> {
    /// Multiplies harmonic m of each line by exp(imθ), with θ = `rate` × that line's `speeds`.
    /// Each line holds its `weights` times the background; missing weights are 0.
    #[inline(always)]
    pub fn apply<V: Lanes<Real = T>>(
        &self,
        line: &mut [Pair<V>],
        speeds: &[f64],
        weights: &[f64],
        rate: f64,
    ) {
        let Shifter { fft, background, .. } = self.shifter;
        let zero = line[0].splat([T::default(); 2]);
        let step = [
            compute_phase_increment(zero, &speeds[..V::COUNT], rate),
            compute_phase_increment(zero, &speeds[V::COUNT..], rate),
        ];
        let mut increment = step;
        let mut weight = zero;
        for (index, &value) in weights.iter().take(Pair::<V>::LINES).enumerate() {
            *weight.get_line_mut(index) = T::from_f64(value);
        }

        fft.forward(line);
        let points = line.len();
        line[0] = line[0].scale(self.gains[0] + self.gains[0]);
        line[fft.positions[points / 2]] = zero;
        // Indices, since nested zips are not inlined here, and a call spills every vector.
        for m in 1..points / 2 {
            let (positive, negative, gain) = (fft.positions[m], fft.positions[points - m], self.gains[m]);
            // The spectra of the two sets of real lines, doubled.
            let (z, mirror) = (line[positive], line[negative]);
            let a = Pair::<V> { re: z.re + mirror.re, im: z.im - mirror.im };
            let b = Pair::<V> { re: z.im + mirror.im, im: mirror.re - z.re };
            let background = zero.splat(background[m]);
            let a = increment[0].mul_add(background.scale_add(weight.re, a), a).scale(gain);
            let b = increment[1].mul_add(background.scale_add(weight.im, b), b).scale(gain);
            line[positive] = a.plus_i(b);
            line[negative] = Pair { re: a.re + b.im, im: b.re - a.im };
            for part in 0..2 {
                increment[part] = increment[part].mul_add(step[part], increment[part] + step[part]);
            }
        }
        fft.inverse(line);
    }
}

/// exp(iθ) − 1 in each lane. Without the 1, a small θ keeps its digits.
#[inline(always)]
fn compute_phase_increment<V: Lanes>(mut increment: Pair<V>, speeds: &[f64], rate: f64) -> Pair<V> {
    const SINE: [f64; 9] = {
        let mut terms = [1.0; 9];
        let mut n = 1;
        while n < 9 {
            terms[n] = -terms[n - 1] / (2 * n * (2 * n + 1)) as f64;
            n += 1;
        }
        terms
    };
    let (mut re, mut im) = ([0.0; MAX_LANES], [0.0; MAX_LANES]);
    for ((re, im), speed) in re.iter_mut().zip(&mut im).zip(&speeds[..V::COUNT]) {
        let theta = speed * rate;
        let quarter = 0.25 * (theta - TAU * (theta * (1.0 / TAU)).round_ties_even());
        let sine = quarter * SINE.iter().rev().fold(0.0, |sum, term| sum * quarter * quarter + term);
        let (half_sine, half_cosine) = (2.0 * sine * (1.0 - sine * sine).sqrt(), 1.0 - 2.0 * sine * sine);
        (*re, *im) = (-2.0 * half_sine * half_sine, 2.0 * half_sine * half_cosine);
    }
    for lane in 0..V::COUNT {
        increment.re[lane] = V::Real::from_f64(re[lane]);
        increment.im[lane] = V::Real::from_f64(im[lane]);
    }
    increment
}
