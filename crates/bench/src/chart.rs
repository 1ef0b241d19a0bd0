//! Draws each kernel's ratio to the best peer, as bars on a logarithmic axis.

use crate::results::{Results, STEADY, geometric_mean};
use anyhow::{Context, Result};
use svg::node::element::{Line, Rectangle, Text};
use svg::{Document, Node};

const WIDTH: f64 = 760.0;
const LEFT: f64 = 150.0;
const RIGHT: f64 = WIDTH - 50.0;
const TOP: f64 = 76.0;
const ROW: f64 = 16.0;

fn text(content: impl Into<String>, x: f64, y: f64, anchor: &str) -> Text {
    Text::new(content)
        .set("x", x.round())
        .set("y", y)
        .set("text-anchor", anchor)
        .set("fill", "#24292f")
}

pub fn draw(results: &Results) -> Result<String> {
    let peers = results.peers();
    let ratios = results.kernel_ratios(&peers, STEADY);
    let mean = geometric_mean(&ratios).context("a chart needs a kernel that a peer also ran")?;
    let lowest = ratios[0].1.log2().floor().min(-1.0);
    let highest = ratios[ratios.len() - 1].1.log2().ceil().max(1.0);
    let x =
        |ratio: f64| (LEFT + (ratio.log2() - lowest) / (highest - lowest) * (RIGHT - LEFT)).round();
    let bottom = TOP + ROW * ratios.len() as f64;

    let mut chart = Document::new()
        .set("viewBox", (0.0, 0.0, WIDTH, bottom + 12.0))
        .set("width", WIDTH)
        .set("font-family", "sans-serif")
        .set("font-size", 11);
    chart.append(Rectangle::new().set("width", "100%").set("height", "100%").set("fill", "white"));
    let (own, peers) = (&results.drivers[0], peers.iter().map(|peer| peer.name.as_str()));
    let peers = peers.collect::<Vec<_>>().join(" and ");
    let title =
        format!("Speed of {} over the best of {peers}: geometric mean {mean:.2}x", own.name);
    chart.append(
        text(title, WIDTH / 2.0, 24.0, "middle").set("font-size", 15).set("font-weight", "bold"),
    );
    chart.append(text(&own.identity.device, WIDTH / 2.0, 42.0, "middle"));
    for power in lowest as i32..=highest as i32 {
        let (ratio, colour) = (2f64.powi(power), if power == 0 { "#24292f" } else { "#d8dee4" });
        let line = Line::new().set("x1", x(ratio)).set("x2", x(ratio)).set("y1", TOP - 4.0);
        chart.append(line.set("y2", bottom).set("stroke", colour));
        chart.append(text(format!("{ratio}x"), x(ratio), TOP - 9.0, "middle"));
    }
    for (row, &(name, ratio)) in ratios.iter().rev().enumerate() {
        let (y, start, end) = (TOP + ROW * row as f64, x(ratio.min(1.0)), x(ratio.max(1.0)));
        let bar = Rectangle::new().set("x", start).set("y", y + 2.0).set("height", ROW - 4.0);
        let colour = if ratio < 1.0 { "#c4532d" } else { "#3c8d4f" };
        chart.append(bar.set("width", end - start).set("fill", colour));
        chart.append(text(name, LEFT - 8.0, y + 12.0, "end"));
        chart.append(text(format!("{ratio:.2}"), end + 5.0, y + 12.0, "start"));
    }
    Ok(chart.to_string() + "\n")
}
