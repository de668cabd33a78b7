# For the MachineDeployment of Kubermatic's machine-controller. Replace IMAGE, then:
#   kubectl patch machinedeployment NAME --type merge --patch-file machinedeployment.patch.yaml
# This changes the template, so every node of the deployment is replaced. So does undoing it.
# With a network binding that has a sidecar, such as passt, add "--wait","2m" to args.
spec:
  template:
    metadata:
      annotations:
        hooks.kubevirt.io/hookSidecars: '[{"args":["--version","v1alpha3"],"image":"IMAGE"}]'
