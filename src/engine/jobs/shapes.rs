//! Adds, changes and removes shapes, which are named sizes for tasks. Existing jobs keep the sizes
//! that they were given.

use crate::engine::change::Change;
use crate::engine::model::cluster::Template;
use crate::engine::model::command::EditVerb;
use crate::engine::model::job::spec::{JobOptions, JobSpec, built_in_shapes};
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::select::select;
use crate::engine::model::spec::Spec;
use crate::engine::{Cluster, Name, Refusal};

impl Template<JobSpec> {
    /// A shape with this name and these sizes.
    pub fn shape(name: &Name, options: &JobOptions) -> Self {
        Self {
            name: name.clone(),
            spec: JobSpec { shape: Some(name.clone()), ..JobSpec::default().with(options) },
        }
    }
}

impl Change<'_> {
    pub fn edit_shapes(
        &mut self,
        verb: EditVerb,
        name: &Name,
        options: &JobOptions,
    ) -> Result<(), Refusal> {
        let Cluster { shapes, jobs, .. } = &mut self.cluster;
        let check_removable = |Template { name, .. }: &Template<JobSpec>| {
            if built_in_shapes().iter().any(|shape| shape.name == *name) {
                return Err(Invalid::BuiltInShape(name.clone()).into());
            }
            if let Some(job) = jobs.values().find(|job| job.spec.shape.as_ref() == Some(name)) {
                return Err(Invalid::InUse {
                    kind: Kind::Shape,
                    name: name.clone(),
                    by: job.name.clone(),
                }
                .into());
            }
            Ok(())
        };
        match verb {
            EditVerb::Add if shapes.id(name).is_some() => {
                return Err(Refusal::Exists { kind: Kind::Shape, name: name.clone() });
            }
            EditVerb::Add => {
                shapes.push(name.clone(), Template::shape(name, options));
            }
            EditVerb::Set => {
                for id in select(shapes, Kind::Shape, name, |shape| &shape.name, |_| Ok(()))? {
                    shapes.edit(id).spec = shapes[id].spec.with(options);
                }
            }
            EditVerb::Remove => {
                for id in select(shapes, Kind::Shape, name, |shape| &shape.name, check_removable)? {
                    shapes.remove(&shapes[id].name.clone());
                }
            }
        }
        Ok(())
    }
}
