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
        python3 -IS - <<'PY'
        import json, re
        spec = json.load(open("openapi.json"))
        def resolved(node):
            for key in node["$ref"].split("/") if "$ref" in node else []:
                node = spec if key == "#" else node[key]
            return node
        item = spec["paths"]["/bookings/{bookingId}/cancel"]
        new = item["post"]
        assert re.fullmatch(r"(?!booking)[a-z][A-Za-z0-9]*", new["operationId"]) and new["summary"].strip()
        assert new["x-since"] == spec["info"]["version"] == "2.6.0"
        assert not any(new.get(key) for key in ("requestBody", "x-internal", "deprecated"))
        parameters = map(resolved, item.get("parameters", []) + new.get("parameters", []))
        assert ("bookingId", "path", True) in [(p["name"], p["in"], p.get("required")) for p in parameters]
        for code, name, wrong in [("200", "Booking", "no such"), ("404", "Problem", "started"), ("409", "Problem", "no such|not found")]:
            response = resolved(new["responses"][code])
            schema = response["content"]["application/json"]["schema"]
            assert schema.get("allOf", [schema])[0]["$ref"] == f"#/components/schemas/{name}"
            assert spec["components"]["schemas"][name]["properties"] and not re.search(wrong, response["description"].lower())
        for path, name, codes in [("/bookings", "listBookings", {"200"}), ("/staff/occupancy", "getOccupancy", {"200"}),
                                  ("/bookings/{bookingId}", "getBooking", {"200", "404"})]:
            old = spec["paths"][path]["get"]
            assert old["operationId"] == name != new["operationId"] and set(old["responses"]) == codes
        PY
rubric:
  task: The cancel operation is described with an id of its own, a summary, its path parameter, no body, x-since
    2.6.0 and the three responses using the shared schemas. The existing operations and the version remain.
tags: [openapi]
