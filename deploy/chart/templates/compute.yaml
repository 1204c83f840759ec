{{- $compute := .Values.compute }}
{{- if or $compute.replicas $compute.maxReplicas }}
{{- $name := print (include "metad.name" .) "-compute" }}
{{- $us := list . "compute" }}
# It is a StatefulSet only for its pods' names, which a certificate can cover. It keeps nothing.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
spec:
  serviceName: {{ $name }}
  {{- if not $compute.maxReplicas }}
  replicas: {{ $compute.replicas }}
  {{- end }}
  podManagementPolicy: Parallel
  # Cluster DNS may give a pod's old address for this long.
  minReadySeconds: 30
  selector:
    matchLabels: {{- include "metad.labels" $us | nindent 6 }}
  template:
    metadata:
      labels: {{- include "metad.labels" $us | nindent 8 }}
    spec:
      {{- include "metad.pod" . | nindent 6 }}
      {{- include "metad.spread" $us | nindent 6 }}
      nodeSelector: {{ toJson $compute.nodeSelector }}
      tolerations: {{ toJson $compute.tolerations }}
      serviceAccountName: {{ quote $compute.serviceAccountName }}
      terminationGracePeriodSeconds: {{ add $compute.leaveSeconds 10 }}
      containers:
        - name: compute
          image: {{ $compute.image | default .Values.image | quote }}
          args:
            {{- if not $compute.image }}
            - compute
            {{- end }}
            - --name=$(POD_NAME)
            - --label=metad.ephemeral=true
            - --parallelism={{ int $compute.parallelism }}
            - --addr={{ include "metad.addrs" . }}
            - --listen=:5692
            - --advertise=$(POD_NAME).{{ include "metad.computeDomain" . }}:5692
            - --http=:5691
            - --token-file=/etc/metad/auth/token
            - --tls-ca=/etc/metad/tls/ca.crt
            - --tls-client-ca=/etc/metad/tls/ca.crt
            - --tls-cert=/etc/metad/tls/tls.crt
            - --tls-key=/etc/metad/tls/tls.key
            - {{ print "--state-url=" (required "compute nodes need compute.stateURL" $compute.stateURL) | quote }}
            - --cache-dir=/var/cache/metad
            - --files-root=/srv/files
            - --leave-timeout={{ int $compute.leaveSeconds }}s
            {{- if $compute.jobSecret }}
            - --secrets-dir=/etc/metad/jobs
            {{- end }}
            {{- range $compute.args }}
            - {{ quote . }}
            {{- end }}
          {{- include "metad.container" $compute | nindent 10 }}
          resources: {{ toJson $compute.resources }}
          ports:
            - {name: http, containerPort: 5691}
            - {name: records, containerPort: 5692}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          volumeMounts:
            - {name: auth, mountPath: /etc/metad/auth, readOnly: true}
            - {name: tls, mountPath: /etc/metad/tls, readOnly: true}
            - {name: cache, mountPath: /var/cache/metad}
            # With no claim, a job that writes files fails, where it would otherwise lose them with the pod.
            - {name: files, mountPath: /srv/files, readOnly: {{ empty $compute.filesClaim }}}
            {{- if $compute.jobSecret }}
            - {name: jobs, mountPath: /etc/metad/jobs, readOnly: true}
            {{- end }}
      volumes:
        - name: auth
          secret: {secretName: {{ include "metad.tokens" . }}, items: [{key: worker, path: token}]}
        - name: tls
          secret: {secretName: {{ include "metad.computeTLS" . }}}
        - name: cache
          emptyDir: {}
        - name: files
          {{- with $compute.filesClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- with $compute.jobSecret }}
        - name: jobs
          secret: {secretName: {{ quote . }}}
        {{- end }}
---
# A node must be found before it is ready, and while it hands over.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "metad.labels" $us | nindent 4 }}
---
{{ include "metad.budget" $us }}
{{- if $compute.maxReplicas }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ $name }}}
  minReplicas: {{ max $compute.replicas 1 }}
  maxReplicas: {{ $compute.maxReplicas }}
  metrics:
    - type: External
      external:
        metric: {name: metad_slots_wanted}
        target: {type: AverageValue, averageValue: {{ quote $compute.parallelism }}}
    # Jobs share slots, so many small ones can use up the cores and want no more slots.
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}
  behavior:
    scaleDown:
      policies: [{type: Pods, value: 1, periodSeconds: 60}]
{{- end }}
{{- end }}
