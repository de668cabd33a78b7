# Replace IMAGE, then:
#   kubectl patch machinedeployment NAME --type merge --patch-file machinedeployment.patch.yaml
# It takes effect for machines created afterwards.
spec:
  template:
    metadata:
      annotations:
        hooks.kubevirt.io/hookSidecars: '[{"args":["--version","v1alpha2"],"image":"IMAGE"}]'
