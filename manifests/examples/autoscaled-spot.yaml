# A pool of spot machines with ephemeral disks, whose size is left to the cluster autoscaler. Install that yourself.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: spot
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  controlPlane:
    vmSize: Standard_D2s_v5
  nodePools:
    - name: spot
      vmSize: Standard_D4ds_v5
      spot: {}
      osDisk:
        diffDiskSettings: { option: Local }
      autoscaling: { minCount: 1, maxCount: 20 }
      rollout: { maxSurge: 3, drainTimeout: 10m }
