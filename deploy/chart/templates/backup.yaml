{{- if .Values.backup.url }}
{{- $url := splitn "?" 2 .Values.backup.url }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "metad.name" . }}-backup
spec:
  schedule: {{ quote .Values.backup.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 1800
      template:
        metadata:
          labels: {{- include "metad.labels" (list . "backup") | nindent 12 }}
        spec:
          {{- include "metad.pod" . | nindent 10 }}
          restartPolicy: Never
          serviceAccountName: {{ quote .Values.backup.serviceAccountName }}
          containers:
            - name: backup
              image: {{ quote .Values.image }}
              args:
                - backup
                # The pod's name has the time of its job in it, so the names sort by age.
                - {{ print (trimSuffix "/" $url._0) "/$(POD_NAME).backup?" ($url._1 | default "") | trimSuffix "?" | quote }}
                - --addr={{ include "metad.addrs" . }}
                - --token-file=/etc/metad/auth/token
                - --tls-ca=/etc/metad/tls/ca.crt
              {{- include "metad.container" .Values.backup | nindent 14 }}
              volumeMounts:
                - {name: auth, mountPath: /etc/metad/auth, readOnly: true}
                - {name: tls, mountPath: /etc/metad/tls, readOnly: true}
          volumes:
            - name: auth
              secret: {secretName: {{ include "metad.tokens" . }}, items: [{key: backup, path: token}]}
            - name: tls
              secret: {secretName: {{ include "metad.daemonTLS" . }}, items: [{key: ca.crt, path: ca.crt}]}
{{- end }}
