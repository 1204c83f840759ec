{{- $name := include "metad.name" . }}
{{- $us := list . "daemon" }}
{{- $etcd := .Values.etcd }}
{{- $etcdSecret := $etcd.tlsSecret | default $etcd.caSecret }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-daemon
spec:
  serviceName: {{ $name }}-daemon
  replicas: {{ include "metad.daemonCount" . }}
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
      nodeSelector: {{ toJson .Values.daemon.nodeSelector }}
      tolerations: {{ toJson .Values.daemon.tolerations }}
      containers:
        - name: daemon
          image: {{ quote .Values.image }}
          args:
            - serve
            - --listen=:5690
            - --http=:5691
            - --advertise=$(POD_NAME).{{ include "metad.daemonDomain" . }}:5690
            - --http-host={{ include "metad.serviceNames" . }}
            - --auth-file=/etc/metad/auth/tokens
            - --tls-cert=/etc/metad/tls/tls.crt
            - --tls-key=/etc/metad/tls/tls.key
            - --peer-ca=/etc/metad/tls/ca.crt
            {{- if $etcd.endpoints }}
            - {{ print "--etcd=" (join "," $etcd.endpoints) | quote }}
            - {{ print "--prefix=" $etcd.prefix | quote }}
            {{- else }}
            - --data-dir=/var/lib/metad/data
            {{- end }}
            {{- if $etcdSecret }}
            - --etcd-ca=/etc/metad/etcd/ca.crt
            {{- end }}
            {{- if $etcd.tlsSecret }}
            - --etcd-cert=/etc/metad/etcd/tls.crt
            - --etcd-key=/etc/metad/etcd/tls.key
            {{- end }}
            {{- if $etcd.user }}
            - {{ print "--etcd-user=" $etcd.user | quote }}
            - --etcd-password-file=/etc/metad/login/password
            {{- end }}
            {{- range .Values.daemon.args }}
            - {{ quote . }}
            {{- end }}
          {{- include "metad.container" .Values.daemon | nindent 10 }}
          resources: {{ toJson .Values.daemon.resources }}
          ports:
            - {name: grpc, containerPort: 5690}
            - {name: https, containerPort: 5691}
          # A large embedded store is read whole before the daemon answers.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
          volumeMounts:
            - {name: auth, mountPath: /etc/metad/auth, readOnly: true}
            - {name: tls, mountPath: /etc/metad/tls, readOnly: true}
            {{- if $etcdSecret }}
            - {name: etcd, mountPath: /etc/metad/etcd, readOnly: true}
            {{- end }}
            {{- if $etcd.user }}
            - {name: login, mountPath: /etc/metad/login, readOnly: true}
            {{- end }}
            {{- if not $etcd.endpoints }}
            - {name: data, mountPath: /var/lib/metad}
            {{- end }}
      volumes:
        - name: auth
          secret: {secretName: {{ include "metad.tokens" . }}, items: [{key: tokens, path: tokens}]}
        - name: tls
          secret: {secretName: {{ include "metad.daemonTLS" . }}}
        {{- with $etcdSecret }}
        - name: etcd
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- if $etcd.user }}
        - name: login
          secret: {secretName: {{ required "etcd.user needs etcd.passwordSecret" $etcd.passwordSecret | quote }}}
        {{- end }}
  {{- if not $etcd.endpoints }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.daemon.storage }}}}
        {{- with .Values.daemon.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
---
# This gives each daemon a name of its own.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-daemon
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "metad.labels" $us | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  selector: {{- include "metad.labels" $us | nindent 4 }}
  ports:
    - {name: grpc, port: 5690}
    - {name: https, port: 5691}
---
{{ include "metad.budget" $us }}
