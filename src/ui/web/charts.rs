//! Charts, as SVG that stretches to any width. Their labels are HTML, so those keep their size.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{Timestamp, ToSpan, ZonedDateTime};
use maud::{Markup, html};

use crate::event::{Moment, NEAR_LIMIT, Usd};
use crate::message::Name;
use crate::store::{Reading, Result, Store};
use crate::view::{local_time, tokens};

const HOUR: Duration = Duration::from_secs(3_600);
const HOURS: u32 = 24;
const DAYS: u16 = 14;
/// The side of the square that each chart is drawn in.
const SIDE: f64 = 1_000.0;

pub(super) fn gauge(percent: u64) -> Markup {
    html! {
        svg.gauge.near[percent >= NEAR_LIMIT] viewBox="0 0 100 10" preserveAspectRatio="none" aria-hidden="true" {
            rect width=(percent.min(100)) height="10" {}
        }
    }
}

/// A tooth for each session. Each request is one step, so that sleep takes no room.
pub(super) fn context_chart(readings: &[Reading]) -> Markup {
    let top = readings.iter().map(|reading| reading.tokens).max().unwrap_or(0);
    let (step, mut passed) = (SIDE / readings.len().max(1) as f64, 0.0);
    let teeth = readings.chunk_by(|one, next| one.session == next.session).map(|tooth| {
        let mut path = format!("M{passed:.1} {SIDE}");
        for reading in tooth {
            passed += step;
            path += &format!("V{:.0}H{passed:.1}", SIDE - SIDE * reading.tokens as f64 / top as f64);
        }
        let (first, peak) = (tooth[0], tooth.iter().map(|reading| reading.tokens).max().unwrap_or(0));
        html! { path.tooth d={ (path) "V" (SIDE) } { title { "Session " (first.session) " from " (local_time(first.at)) ": up to " (tokens(peak)) " tokens" } } }
    });
    let drawing = html! { @for tooth in teeth { (tooth) } };
    let ends =
        [readings.first(), readings.last()].map(|end| end.map(|reading| local_time(reading.at)).unwrap_or_default());
    figure("Context at each request", &format!("peak {}", tokens(top)), ends, drawing)
}

/// Of one agent, or of all.
pub(super) fn spend_charts(store: &Store, agent: Option<&Name>) -> Result<Markup> {
    let now = Moment::from(Timestamp::now());
    let first_hour = Moment(now.0 - now.0 % HOUR.as_millis() as i64).minus(HOUR * (HOURS - 1));
    let by_hour = BTreeMap::from_iter(store.spend_by_hour(agent, first_hour)?);
    let hours = (0..HOURS).map(|count| first_hour + HOUR * count);
    let hours = hours.map(|hour| {
        (
            local_time(hour).trim_end_matches(|c| c != ':').trim_end_matches(':').to_owned(),
            by_hour.get(&hour).copied().unwrap_or_default(),
        )
    });

    let (spent, today) = (store.spend(DAYS)?, ZonedDateTime::now().date());
    let days = (0..i64::from(DAYS)).rev().filter_map(|ago| today.checked_sub(ago.days()).ok()).map(|day| {
        let of_day = spent.iter().filter(|one| one.day == day && agent.is_none_or(|name| *name == one.name));
        (day.strftime("%b %d").to_string(), of_day.map(|one| one.spent_usd).sum())
    });
    Ok(html! { (bars("Spend by hour", &hours.collect::<Vec<_>>())) (bars("Spend by day", &days.collect::<Vec<_>>())) })
}

fn bars(title: &str, amounts: &[(String, Usd)]) -> Markup {
    let (top, step) =
        (amounts.iter().map(|(_, amount)| *amount).max().unwrap_or_default(), SIDE / amounts.len() as f64);
    let drawing = html! {
        @for (place, (label, amount)) in amounts.iter().enumerate() {
            @let height = (SIDE * amount.0 as f64 / top.0.max(1) as f64).ceil();
            rect.bar x=(format!("{:.1}", step * (place as f64 + 0.1))) y=(SIDE - height) width=(format!("{:.1}", step * 0.8)) height=(height) {
                title { (label) ": " (amount) }
            }
        }
    };
    let ends = [amounts.first(), amounts.last()].map(|end| end.map(|(label, _)| label.clone()).unwrap_or_default());
    figure(
        title,
        &format!("peak {top}, {} in all", amounts.iter().map(|(_, amount)| *amount).sum::<Usd>()),
        ends,
        drawing,
    )
}

fn figure(title: &str, summary: &str, [first, last]: [String; 2], drawing: Markup) -> Markup {
    html! {
        figure.card {
            figcaption { h2 { (title) } span.dim { (summary) } }
            svg.chart viewBox={ "0 0 " (SIDE) " " (SIDE) } preserveAspectRatio="none" role="img" aria-label={ (title) ": " (summary) } { (drawing) }
            div.axis.dim { span { (first) } span { (last) } }
        }
    }
}
