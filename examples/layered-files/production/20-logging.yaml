extraEnvs:
- name: LOG_LEVEL
  value: warn
