prompt: |
  We've shipped POST /bookings/{bookingId}/cancel and it's missing from openapi.json. It takes no body
  and returns 200 with the updated Booking, 404 if there's no such booking, or 409 if it has already
  started. Add it, keeping to the conventions in the api-docs skill.
skills: [api-docs]
needs: ["x-since", "#/components/schemas/Problem"]
solution: |
  jq '.info.version as $version | .paths["/bookings/{bookingId}"].get as $read
    | .paths["/bookings/{bookingId}/cancel"].post = ($read
      | .operationId = "cancelBooking" | .summary = "Cancel a booking" | .["x-since"] = $version
      | .responses["200"].description = "The cancelled booking"
      | .responses["409"] = (.responses["404"] | .description = "The booking has already started"))' openapi.json > edited.json
  mv edited.json openapi.json
checks:
  task:
    - run: |
        jq -e '. as $spec
          | def resolved: if .["$ref"] then .["$ref"] as $ref | $spec | getpath($ref | split("/")[1:]) else . end;
            def schema: resolved | .content["application/json"].schema["$ref"];
          .paths["/bookings/{bookingId}/cancel"] as $item | $item.post
          | (.operationId | test("^cancel[A-Za-z]*$")) and (.summary | length > 0) and .["x-since"] == "2.6.0"
            and ($item.parameters + .parameters | map(resolved) | any(.name == "bookingId" and .in == "path" and .required))
            and (.responses["200"] | schema) == "#/components/schemas/Booking"
            and ([.responses["404", "409"] | schema] | all(. == "#/components/schemas/Problem"))
            and $spec.info.version == "2.6.0"
            and $spec.paths["/bookings"].get != null and $spec.paths["/bookings/{bookingId}"].get != null' openapi.json || exit 1
rubric:
  task: The cancel operation is described with an id, a summary, its path parameter, x-since 2.6.0 and the three responses using the shared schemas. The existing operations remain.
tags: [openapi]
