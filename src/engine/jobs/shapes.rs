//! Adding, changing and removing shapes. Jobs keep the sizes that they were given.

use crate::engine::change::Change;
use crate::engine::model::cluster::{Cluster, Template};
use crate::engine::model::command::EditVerb;
use crate::engine::model::job::spec::{JobOptions, JobSpec, built_in_shapes};
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::select::select;
use crate::engine::model::spec::Spec;
use crate::engine::model::units::Name;

impl Template<JobSpec> {
    pub fn shape(name: &Name, options: &JobOptions) -> Self {
        Self {
            name: name.clone(),
            spec: JobSpec { shape: Some(name.clone()), ..JobSpec::default().with(options) },
        }
    }
}

impl Change<'_> {
    pub(in crate::engine) fn edit_shapes(
        &mut self,
        verb: EditVerb,
        name: &Name,
        options: &JobOptions,
    ) -> Result<(), Refusal> {
        let Cluster { shapes, jobs, .. } = &mut self.cluster;
        let removable = |Template { name, .. }: &Template<JobSpec>| match jobs
            .values()
            .find(|job| job.spec.shape.as_ref() == Some(name))
        {
            _ if built_in_shapes().iter().any(|shape| shape.name == *name) => {
                Err(Invalid::BuiltInShape(name.clone()).into())
            }
            Some(job) => {
                Err(Invalid::InUse { kind: Kind::Shape, name: name.clone(), by: job.name.clone() }
                    .into())
            }
            None => Ok(()),
        };
        match verb {
            EditVerb::Add if shapes.id(name).is_some() => {
                return Err(Refusal::Exists { kind: Kind::Shape, name: name.clone() });
            }
            EditVerb::Add => drop(shapes.push(name.clone(), Template::shape(name, options))),
            EditVerb::Set => {
                for id in select(shapes, Kind::Shape, name, |shape| &shape.name, |_| Ok(()))? {
                    shapes.edit(id).spec = shapes[id].spec.with(options);
                }
            }
            EditVerb::Remove => {
                for id in select(shapes, Kind::Shape, name, |shape| &shape.name, removable)? {
                    shapes.remove(&shapes[id].name.clone());
                }
            }
        }
        Ok(())
    }
}
