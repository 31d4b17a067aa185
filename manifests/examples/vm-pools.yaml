# Pools of single VMs. A size without premium storage, such as this one, gets standard disks by itself.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: vm-pools
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  controlPlane:
    vmSize: Standard_D2_v5
  nodePools:
    - name: racks
      count: 2
      vmSize: Standard_D2_v5
      availabilityProfile: AvailabilitySet
      dataDisks:
        - { nameSuffix: scratch, diskSizeGB: 64 }
    - name: zonal # With zones, the VMs are in no availability set.
      vmSize: Standard_D4ps_v5 # Arm
      availabilityProfile: AvailabilitySet
      zones: ["1", "2"]
      spot: {}
