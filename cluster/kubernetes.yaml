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
          args: [dask, scheduler, --protocol, tls, --dashboard-address, "127.0.0.1:0"]
          ports: [{name: tcp-comm, containerPort: 8786}]
          volumeMounts: &mounts [{name: tls, mountPath: /tls, readOnly: true}]
          env: &tls
            - {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /tls/ca.pem}
            - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT, value: /tls/scheduler.pem}
            - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY, value: /tls/scheduler.key}
            - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT, value: /tls/worker.pem}
            - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY, value: /tls/worker.key}
    service:
      type: ClusterIP
      selector: {dask.org/cluster-name: distmb, dask.org/component: scheduler}
      ports: [{name: tcp-comm, port: 8786, targetPort: tcp-comm}]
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
