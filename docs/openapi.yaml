openapi: 3.1.0
info:
  title: voxwire
  version: 0.1.0
  description: >-
    http.md explains these routes, protocol.md the sockets, views.md the views, and dicomweb.md the
    routes under /dicom-web. x-right names the least right that a route needs.
  license: { name: MIT, identifier: MIT }
security:
  - bearer: []

components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }
    ticket: { type: apiKey, in: query, name: ticket }
  parameters:
    volume: { name: volume, in: path, required: true, schema: { $ref: "#/components/schemas/ID" } }
    name: { name: name, in: path, required: true, schema: { type: string } }
    room: { name: room, in: path, required: true, schema: { $ref: "#/components/schemas/Name" } }
    rest: { name: rest, in: path, required: true, description: May hold slashes, schema: { type: string } }
    token: { name: token, in: path, required: true, description: A link's, schema: { type: string } }
    study: { name: study, in: path, required: true, schema: { type: string } }
    series: { name: series, in: path, required: true, schema: { type: string } }
    instance: { name: instance, in: path, required: true, schema: { type: string } }
    frames: { name: frames, in: path, required: true, schema: { type: string, pattern: "^[0-9,]+$" } }
    version: { name: version, in: query, schema: { $ref: "#/components/schemas/ID" } }
    offset: { name: offset, in: query, schema: { type: integer, minimum: 0 } }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 0 } }
  schemas:
    ID: { type: string, pattern: "^[0-9a-f]{32}$" }
    Name: { type: string, pattern: "^[A-Za-z0-9_-]{1,64}$" }
    Role: { enum: [guest, viewer, uploader, administrator] }
    View: { type: object, description: See views.md }
    DataSet:
      type: object
      description: DICOM JSON
      propertyNames: { pattern: "^[0-9A-F]{8}$" }
      additionalProperties: { type: object, required: [vr] }
    Error:
      type: object
      required: [code, message]
      properties:
        code: { enum: [invalid, damaged, unsupported, not_found, denied, conflict, limit, no_memory, io, device] }
        message: { type: string }
        sign_in: { type: string, description: Where a browser can sign in }
    Entry:
      type: object
      required: [id, version, name, bytes, stored_at, format]
      additionalProperties: { description: "What is known of the patient, study and series; see http.md" }
      properties:
        id: { $ref: "#/components/schemas/ID" }
        version: { $ref: "#/components/schemas/ID" }
        kind: { type: string }
        name: { type: string }
        dims: { type: array, items: { type: integer } }
        channels: { type: integer }
        times: { type: integer }
        type: { type: string }
        labels: { type: boolean }
        spacing: { type: array, items: { type: [number, "null"] } }
        lossy: { type: boolean }
        bytes: { type: integer }
        stream_bytes: { type: integer }
        stored_at: { type: integer }
        format: { type: string }
        description: { type: object }
    Report:
      type: object
      required: [volumes, objects, problems, ignored]
      properties:
        volumes:
          type: array
          items:
            type: object
            required: [id, version, outcome]
            properties:
              outcome: { enum: [stored, updated, duplicate, mended, conflict] }
        objects: { type: array, items: { type: object } }
        problems: &notes
          type: array
          items: { type: object, required: [file, reason] }
        ignored: *notes
  responses:
    Error:
      description: A failure
      content:
        application/json: { schema: { $ref: "#/components/schemas/Error" } }
    Done: { description: Done }
    Text: { description: Text, content: { text/plain: {} } }
    Bytes: { description: The bytes, content: { application/octet-stream: {} } }
    Redirect: { description: The next step is in Location }
    Socket: { description: A WebSocket of the subprotocol voxwire.1 }
    Zarr: { description: An object of OME-Zarr 0.4, content: { application/json: {}, application/octet-stream: {} } }
    Picture:
      description: The picture
      headers:
        Voxwire-About: { description: JSON, schema: { type: string } }
      content: { image/jpeg: {}, image/png: {}, application/octet-stream: {} }
    Grant:
      description: The token, and the ID that revokes it
      content:
        application/json:
          schema:
            type: object
            required: [id, token, expires]
            properties: { id: { type: string }, token: { type: string }, expires: { type: integer } }
    DataSets:
      description: Attributes
      content:
        application/dicom+json: { schema: { type: array, items: { $ref: "#/components/schemas/DataSet" } } }
        multipart/related: {}
    Receipt:
      description: What became of each instance
      content:
        application/dicom+json: { schema: { $ref: "#/components/schemas/DataSet" } }
        application/dicom+xml: {}

x-shared:
  error: &error
    default: { $ref: "#/components/responses/Error" }
  done: &done
    <<: *error
    "204": { $ref: "#/components/responses/Done" }
  volume: &volume
    - $ref: "#/components/parameters/volume"
    - $ref: "#/components/parameters/version"
  name: &name [$ref: "#/components/parameters/name"]
  study: &study [&s { $ref: "#/components/parameters/study" }]
  series: &series [*s, &e { $ref: "#/components/parameters/series" }]
  instance: &instance [*s, *e, &i { $ref: "#/components/parameters/instance" }]
  frames: &frames [*s, *e, *i, $ref: "#/components/parameters/frames"]
  ticketed: &ticketed [bearer: [], ticket: []]

paths:
  /:
    get: &viewer
      summary: The viewer, and its files
      security: []
      responses:
        <<: *error
        "200": { description: The file, content: { "*/*": {} } }
  /{name}: { parameters: *name, get: *viewer }
  /healthz:
    get:
      summary: Whether the server answers
      security: []
      responses: { "200": &text { $ref: "#/components/responses/Text" } }
  /readyz:
    get:
      summary: Whether it has a working device and can read its store
      security: []
      responses: { "200": *text, "503": *text }
  /metrics:
    get:
      summary: Prometheus metrics
      x-right: administer
      responses: { <<: *error, "200": *text }
  /sign-in:
    get:
      summary: Sends a browser to the identity provider
      security: []
      responses: &redirect { <<: *error, "303": { $ref: "#/components/responses/Redirect" } }
  /signed-in:
    get: { summary: Takes it back, security: [], responses: *redirect }

  /api/session:
    get:
      summary: What the token stands for
      responses:
        <<: *error
        "200":
          description: Its holder
          content:
            application/json:
              schema:
                type: object
                required: [role, version]
                properties:
                  role: { $ref: "#/components/schemas/Role" }
                  name: { type: string }
                  study: { type: string }
                  volume: { $ref: "#/components/schemas/ID" }
                  room: { $ref: "#/components/schemas/Name" }
                  expires: { type: integer }
                  version: { type: string }
  /api/tickets:
    post:
      summary: A ticket for sockets and downloads
      responses:
        <<: *error
        "200":
          description: The ticket
          content:
            application/json:
              schema:
                type: object
                required: [ticket, expires_in_s]
                properties: { ticket: { type: string }, expires_in_s: { type: integer } }
  /api/links:
    post:
      summary: Shares one volume or one study
      x-right: administer
      requestBody:
        content:
          application/json:
            schema:
              type: object
              oneOf: [required: [volume], required: [study]]
              properties:
                volume: { $ref: "#/components/schemas/ID" }
                study: { type: string }
                room: { $ref: "#/components/schemas/Name" }
                host: { type: boolean, description: "Its holder sets the room's clock" }
                expires_in_s: { type: number, minimum: 1, maximum: 2592000, default: 86400 }
      responses: &granted { <<: *error, "201": { $ref: "#/components/responses/Grant" } }
  /api/tokens:
    post:
      summary: Makes a token for a person or a program
      x-right: administer
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [role, name]
              properties:
                role: { enum: [viewer, uploader, administrator] }
                name: { type: string, minLength: 1, maxLength: 128 }
                expires_in_s: { type: number, minimum: 1, maximum: 315360000, default: 31536000 }
      responses: *granted
  /api/links/{name}: &revoke
    parameters: *name
    delete: { summary: Revokes a link or a token by its ID, x-right: administer, responses: *done }
  /api/tokens/{name}: *revoke
  /api/presets:
    get:
      summary: Partial views by name
      responses:
        <<: *error
        "200":
          description: The presets
          content:
            application/json:
              schema: { type: object, additionalProperties: { $ref: "#/components/schemas/View" } }

  /api/volumes:
    get:
      summary: Lists volumes, newest study first
      x-right: list
      parameters:
        - { name: q, in: query, schema: &string { type: string } }
        - { name: kind, in: query, schema: *string }
        - { name: patient, in: query, schema: *string }
        - { name: description, in: query, schema: *string }
        - { name: patient_id, in: query, schema: *string }
        - { name: study_uid, in: query, schema: *string }
        - { name: accession, in: query, schema: *string }
        - { name: modality, in: query, schema: *string }
        - { name: date_from, in: query, schema: { type: string, format: date } }
        - { name: date_to, in: query, schema: { type: string, format: date } }
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        <<: *error
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [total, volumes]
                properties:
                  total: { type: integer }
                  volumes: { type: array, items: { $ref: "#/components/schemas/Entry" } }
    post:
      summary: Imports files
      x-right: upload
      parameters:
        - { name: name, in: query, schema: *string }
        - { name: labels, in: query, schema: { type: boolean } }
      requestBody:
        content: { application/octet-stream: {}, multipart/form-data: {} }
      responses:
        <<: *error
        "200":
          description: The report
          content:
            application/json: { schema: { $ref: "#/components/schemas/Report" } }
            application/x-ndjson: {}
  /api/volumes/{volume}:
    parameters: *volume
    get:
      summary: One volume with its description
      x-right: view
      responses:
        <<: *error
        "200":
          description: The entry
          content:
            application/json: { schema: { $ref: "#/components/schemas/Entry" } }
    delete: { summary: Moves it to the trash, x-right: administer, responses: *done }
  /api/volumes/{volume}/restore:
    parameters: [$ref: "#/components/parameters/volume"]
    post: { summary: Brings it back from the trash, x-right: administer, responses: *done }
  /api/studies/{study}:
    parameters: *study
    delete: { summary: Moves all of a study to the trash, x-right: administer, responses: *done }
  /api/studies/{study}/restore:
    parameters: *study
    post: { summary: Brings it back from the trash, x-right: administer, responses: *done }
  /api/volumes/{volume}/file:
    parameters: *volume
    get:
      summary: The stored file
      x-right: export
      security: *ticketed
      parameters:
        - { name: Range, in: header, schema: *string }
      responses: { <<: *error, "200": &bytes { $ref: "#/components/responses/Bytes" }, "206": *bytes }
  /api/volumes/{volume}/export:
    parameters: *volume
    get:
      summary: The volume in another format
      x-right: export
      security: *ticketed
      parameters:
        - { name: format, in: query, required: true, schema: { enum: [nii, nii.gz, nrrd, dicom] } }
        - { name: resample, in: query, schema: { type: boolean } }
      responses:
        <<: *error
        "200": { description: The file, content: { application/octet-stream: {}, application/zip: {} } }
  /api/volumes/{volume}/zarr/{rest}:
    parameters: [$ref: "#/components/parameters/volume", $ref: "#/components/parameters/rest"]
    get: &zarr
      summary: The volume as OME-Zarr
      x-right: view
      responses: { <<: *error, "200": { $ref: "#/components/responses/Zarr" } }
  /shared/{token}/{volume}.zarr/{rest}:
    parameters:
      - $ref: "#/components/parameters/token"
      - $ref: "#/components/parameters/volume"
      - $ref: "#/components/parameters/rest"
    get: { <<: *zarr, security: [] }
  /api/volumes/{volume}/thumbnail:
    parameters: *volume
    get:
      summary: A small JPEG
      x-right: view
      responses: &picture { <<: *error, "200": { $ref: "#/components/responses/Picture" } }
  /api/volumes/{volume}/picture:
    parameters: *volume
    get:
      summary: One picture of a view
      x-right: view
      parameters:
        - { name: view, in: query, content: &view { application/json: { schema: { $ref: "#/components/schemas/View" } } } }
      responses: *picture
    post: { summary: The same, x-right: view, requestBody: { content: *view }, responses: *picture }
  /api/volumes/{volume}/slice:
    parameters: *volume
    get:
      summary: One exact slice, as a .vxw stream
      x-right: view
      parameters:
        - { name: axis, in: query, schema: { enum: [0, 1, 2], default: 2 } }
        - { name: index, in: query, required: true, schema: { type: integer } }
        - { name: time, in: query, schema: { type: integer, default: 0 } }
      responses: { <<: *error, "200": *bytes }
  /api/volumes/{volume}/socket:
    parameters: *volume
    get: &socket
      summary: Opens a WebSocket
      x-right: view
      security: *ticketed
      responses: { <<: *error, "101": { $ref: "#/components/responses/Socket" } }
  /api/volumes/{volume}/rooms/{room}/socket:
    parameters: [$ref: "#/components/parameters/volume", $ref: "#/components/parameters/room"]
    get:
      <<: *socket
      parameters: [{ name: member, in: query, schema: { type: boolean, default: true } }]

  /dicom-web/studies:
    get: &search
      summary: QIDO-RS
      x-right: list
      parameters:
        - { name: match, in: query, explode: true, schema: { type: object, additionalProperties: *string } }
        - { name: includefield, in: query, schema: *string }
        - { name: fuzzymatching, in: query, schema: { type: boolean } }
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses: { <<: *done, "200": &sets { $ref: "#/components/responses/DataSets" } }
    post: &store
      summary: STOW-RS
      x-right: upload
      requestBody: { content: { multipart/related: {} } }
      responses: { <<: *error, "200": &receipt { $ref: "#/components/responses/Receipt" }, "202": *receipt, "409": *receipt }
  /dicom-web/series: { get: *search }
  /dicom-web/instances: { get: *search }
  /dicom-web/studies/{study}/series: { parameters: *study, get: *search }
  /dicom-web/studies/{study}/instances: { parameters: *study, get: *search }
  /dicom-web/studies/{study}/series/{series}/instances: { parameters: *series, get: *search }
  /dicom-web/studies/{study}:
    parameters: *study
    post: *store
    get: &files
      summary: WADO-RS instances
      x-right: view
      responses:
        <<: *error
        "200": { description: Files, content: { multipart/related: {}, application/dicom: {}, application/zip: {} } }
  /dicom-web/studies/{study}/metadata:
    parameters: *study
    get: &metadata { summary: WADO-RS metadata, x-right: view, responses: { <<: *error, "200": *sets } }
  /dicom-web/studies/{study}/bulkdata:
    parameters: *study
    get: &bulk
      summary: WADO-RS bulk data or frames
      x-right: view
      responses:
        <<: *error
        "200": { description: Values, content: { multipart/related: {}, application/octet-stream: {}, "image/*": {} } }
  /dicom-web/studies/{study}/rendered:
    parameters: *study
    get: &rendered
      summary: WADO-RS rendered images or a thumbnail
      x-right: view
      parameters:
        - { name: window, in: query, schema: *string }
        - { name: viewport, in: query, schema: *string }
        - { name: quality, in: query, schema: { type: integer, minimum: 1, maximum: 100 } }
      responses:
        <<: *error
        "200": { description: Pictures, content: { multipart/related: {}, image/jpeg: {}, image/png: {} } }
  /dicom-web/studies/{study}/thumbnail: { parameters: *study, get: *rendered }
  /dicom-web/studies/{study}/series/{series}: { parameters: *series, get: *files }
  /dicom-web/studies/{study}/series/{series}/metadata: { parameters: *series, get: *metadata }
  /dicom-web/studies/{study}/series/{series}/bulkdata: { parameters: *series, get: *bulk }
  /dicom-web/studies/{study}/series/{series}/rendered: { parameters: *series, get: *rendered }
  /dicom-web/studies/{study}/series/{series}/thumbnail: { parameters: *series, get: *rendered }
  /dicom-web/studies/{study}/series/{series}/instances/{instance}: { parameters: *instance, get: *files }
  /dicom-web/studies/{study}/series/{series}/instances/{instance}/metadata: { parameters: *instance, get: *metadata }
  /dicom-web/studies/{study}/series/{series}/instances/{instance}/bulkdata: { parameters: *instance, get: *bulk }
  /dicom-web/studies/{study}/series/{series}/instances/{instance}/rendered: { parameters: *instance, get: *rendered }
  /dicom-web/studies/{study}/series/{series}/instances/{instance}/thumbnail: { parameters: *instance, get: *rendered }
  /dicom-web/studies/{study}/series/{series}/instances/{instance}/bulkdata/{rest}:
    parameters: [*s, *e, *i, $ref: "#/components/parameters/rest"]
    get: *bulk
  /dicom-web/studies/{study}/series/{series}/instances/{instance}/frames/{frames}: { parameters: *frames, get: *bulk }
  /dicom-web/studies/{study}/series/{series}/instances/{instance}/frames/{frames}/rendered: { parameters: *frames, get: *rendered }
  /dicom-web/studies/{study}/series/{series}/instances/{instance}/frames/{frames}/thumbnail: { parameters: *frames, get: *rendered }
