# kubectl apply -k deploy, after setting the image, the host name and the storage class, and
#   kubectl -n voxwire create secret generic proxy --from-file=proxy.pem
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: voxwire
resources:
  - kubernetes/nodes.yaml
  - kubernetes/proxy.yaml
images:
  - name: voxwire
    newName: registry.example.org/voxwire
    newTag: 0.1.0
configMapGenerator:
  - name: haproxy
    files: [haproxy.cfg]
  - name: settings
    literals:
      - VOXWIRE_HOSTS=pacs.example.org
