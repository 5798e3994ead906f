//! Extended resources that Dynamic Resource Allocation serves.

use serde_json::{Value, json};

use crate::objects::{controller, node, object, running, whole};

fn needs(resource: &str, cpu: u32) -> Value {
    json!({"containers": [{"name": "c", "resources": {"limits": {"cpu": cpu, resource: 1}}}]})
}

#[test]
fn a_refusal_is_unsure_if_a_device_could_change_it() {
    let class = object("DeviceClass", "gpu", json!({"extendedResourceName": "example.com/gpu"}));
    let train = running("Deployment", "train", &["a"], needs("example.com/gpu", 1));
    let sandbox = whole(&[&[node("a", 4), node("b", 4), class], &train]);
    let applying = |spec| sandbox.applying(&[controller("Deployment", "new", 1, &spec)]);
    assert_eq!(applying(needs("example.com/gpu", 1)), "probably no, 0 fit");
    assert_eq!(applying(needs("example.com/gpu", 5)), "no, 0 fit");
    assert_eq!(applying(needs("example.com/fpga", 1)), "no, 0 fit");
    assert_eq!(sandbox.verdict("node drain a"), "probably no");
    assert_eq!(sandbox.verdict("survive"), "probably no");
    // The device that a pod holds is known to be there.
    assert_eq!(sandbox.verdict("rescale ns/train 0; rescale ns/train 1"), "yes");
}
