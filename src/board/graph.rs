//! What waits for what. A task starts after its parent starts and its dependencies end, and ends after its children
//! end. A circle through any mix of those would wait for ever.

use std::collections::BTreeSet;

use super::TaskId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Point {
    Start(TaskId),
    End(TaskId),
}

/// The tasks that wait directly on one.
#[derive(Clone, Debug, Default)]
pub struct Followers {
    pub parent: Option<TaskId>,
    pub children: Vec<TaskId>,
    pub dependents: Vec<TaskId>,
}

/// One of `among` that cannot end before `from` has been passed. It walks forwards, since a new task has few followers
/// however long the history before it.
pub fn first_reached<E>(
    from: Point,
    among: &[TaskId],
    followers: impl Fn(TaskId) -> Result<Followers, E>,
) -> Result<Option<TaskId>, E> {
    let (mut seen, mut ahead) = (BTreeSet::from([from]), Vec::from_iter((!among.is_empty()).then_some(from)));
    while let Some(point) = ahead.pop() {
        let next: Vec<_> = match point {
            Point::Start(id) => followers(id)?.children.into_iter().map(Point::Start).chain([Point::End(id)]).collect(),
            Point::End(id) if among.contains(&id) => return Ok(Some(id)),
            Point::End(id) => {
                let Followers { parent, dependents, .. } = followers(id)?;
                dependents.into_iter().map(Point::Start).chain(parent.map(Point::End)).collect()
            }
        };
        ahead.extend(next.into_iter().filter(|&point| seen.insert(point)));
    }
    Ok(None)
}
