# A DaskCluster for the Dask Kubernetes operator. See docs/cluster.md for the steps around it.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: distmb
spec:
  scheduler:
    spec:
      securityContext: &user {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
      volumes: &volumes
        - {name: tls, secret: {secretName: distmb-tls, defaultMode: 0440}}
      containers:
        - name: scheduler
          image: &image YOUR-REGISTRY/distmb-cluster
          args: [dask, scheduler, --protocol, tls, --no-dashboard, --dashboard-address, ":8787"]
          ports:
            - {name: tcp-comm, containerPort: 8786}
            - {name: http-dashboard, containerPort: 8787}
          volumeMounts: &mounts [{name: tls, mountPath: /tls, readOnly: true}]
          env: &tls
            - {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /tls/ca.pem}
            - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT, value: /tls/scheduler.pem}
            - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY, value: /tls/scheduler.key}
            - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT, value: /tls/worker.pem}
            - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY, value: /tls/worker.key}
            # The operator has no certificate, so it retires workers over HTTP. Serve nothing else.
            - {name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES, value: '["distributed.http.scheduler.api"]'}
    service:
      type: ClusterIP
      selector: {dask.org/cluster-name: distmb, dask.org/component: scheduler}
      ports:  # The operator looks for both by name.
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm}
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard}
  worker:
    replicas: 4
    spec:
      securityContext: *user
      volumes: *volumes
      containers:
        - name: worker
          image: *image
          args: [dask, worker, "tls://distmb-scheduler:8786", --name, $(DASK_WORKER_NAME),
                 --dashboard-address, "127.0.0.1:0"]
          resources: {limits: {cpu: "8", memory: 16Gi}}
          volumeMounts: *mounts
          env: *tls
---
# Dask's HTTP API has no login, so only the operator may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: distmb-scheduler
spec:
  podSelector:
    matchLabels: {dask.org/cluster-name: distmb, dask.org/component: scheduler}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8786}]
    - ports: [{port: 8787}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: dask-operator}
          podSelector:
            matchLabels: {app.kubernetes.io/name: dask-kubernetes-operator}
